#pragma once

#include <span>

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
