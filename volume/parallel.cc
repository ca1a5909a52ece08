#include "volume/parallel.h"

#include <atomic>
#include <exception>
#include <mutex>

#include <omp.h>

namespace epidwatch {
namespace {

std::atomic<int> chosen_threads = 0;

}  // namespace

void set_thread_count(int threads) { chosen_threads = threads; }

int thread_count() { return chosen_threads > 0 ? chosen_threads.load() : omp_get_max_threads(); }

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::exception_ptr failure;
  std::once_flag first_failure;
#pragma omp parallel for schedule(dynamic) num_threads(thread_count()) if (count > 1)
  for (std::size_t i = 0; i < count; ++i) {
    try {
      work(i);
    } catch (...) {
      std::call_once(first_failure, [&] { failure = std::current_exception(); });
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace epidwatch
