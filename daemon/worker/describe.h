#pragma once

#include <filesystem>

#include "model/facts.h"

namespace epidwatch {

/// Reads and validates the whole file. One that cannot be used gets a refusal.
Facts describe_file(const std::filesystem::path& file);

}  // namespace epidwatch
