#pragma once

#include <span>

/// Compiles a loop over whole doses twice. The loader picks the copy that the processor can run.
#if defined(__x86_64__) && !defined(__clang__)
#define EPIDWATCH_WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define EPIDWATCH_WIDEST_VECTORS
#endif

namespace epidwatch::search {

/// No dose is this high in any unit, and the search's products stay finite below it.
inline constexpr float highest_dose = 1e12F;

struct Survey {
  float maximum = 0;   ///< Or 0 if no value is positive.
  bool usable = true;  ///< No value is NaN or beyond highest_dose.
};

Survey survey(std::span<const float> values);

std::size_t count_from(std::span<const float> values, float lowest);

}  // namespace epidwatch::search
