#pragma once

#include <filesystem>

#include "model/beam_model.h"

namespace epidwatch {

/// Reads a model file that `epidwatch commission` wrote. Throws InputError with the file, the line and the key.
BeamModel load_beam_model(const std::filesystem::path& file);

}  // namespace epidwatch
