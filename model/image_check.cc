#include "model/image_check.h"

#include <array>

namespace epidwatch {

std::string_view cause_name(Cause cause) {
  constexpr std::array names{"none", "output", "leaves", "set-up", "anatomy", "interrupted beam", "unknown"};
  return names.at(static_cast<std::size_t>(cause));
}

}  // namespace epidwatch
