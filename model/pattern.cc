#include "model/pattern.h"

#include <fnmatch.h>

namespace epidwatch {

bool matches(const std::string& pattern, const std::string& text) {
  return pattern == text || fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD | FNM_NOESCAPE) == 0;
}

bool selects(const Region& region, const std::string& name, const std::string& type) {
  return matches(region.name, name) && (region.type.empty() || matches(region.type, type));
}

}  // namespace epidwatch
