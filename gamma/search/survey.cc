#include "gamma/search/survey.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace epidwatch::search {

EPIDWATCH_WIDEST_VECTORS Survey survey(std::span<const float> values) {
  // Positive floats sort like their bits, and the compiler may vectorise a maximum of integers.
  int highest = 0, usable = -1;
  for (const float value : values) {
    highest = std::max(highest, std::bit_cast<int>(value));
    usable &= std::abs(value) <= highest_dose ? -1 : 0;
  }
  return {std::bit_cast<float>(highest), usable != 0};
}

EPIDWATCH_WIDEST_VECTORS std::size_t count_from(std::span<const float> values, float lowest) {
  unsigned count = 0;
  for (const float value : values) count += unsigned{value >= lowest};
  return count;
}

}  // namespace epidwatch::search
