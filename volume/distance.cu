#define FMT_USE_CONSTEXPR 1  // fmt 9 turns constexpr off under nvcc, and then does not compile as C++20.

#include "volume/cuda_launch.cuh"
#include "volume/distance_pass.h"

namespace epidwatch {

void run_distance_passes_cuda(const DistanceJob& job, std::span<float> values) {
  DeviceBuffer<double> offsets_mm;
  DeviceBuffer<float> squares, scratch;
  run_distance_passes<1>(job, offsets_mm.upload(job.offsets_mm), squares.upload(values), scratch.reserve(values.size()),
                         [](std::size_t count, const auto& pass) { cuda_for(count, pass); });
  squares.download(values);
}

}  // namespace epidwatch
