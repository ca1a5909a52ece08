#include <cuda_runtime.h>

#include <string>

namespace epidwatch {

std::string start_cuda() {
  const cudaError_t status = cudaFree(nullptr);
  if (status == cudaSuccess) return {};
  if (status == cudaErrorInsufficientDriver) return "no NVIDIA driver, or one older than this build's toolkit";
  return cudaGetErrorString(status);
}

}  // namespace epidwatch
