#pragma once

#include <string>

#include "model/measurement.h"

namespace epidwatch {

/// Whether `text` fits a shell pattern, in any letter case.
bool matches(const std::string& pattern, const std::string& text);

/// Whether a structure is among those that a region names.
bool selects(const Region& region, const std::string& name, const std::string& type);

}  // namespace epidwatch
