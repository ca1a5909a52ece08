#pragma once

#include <span>

#include "model/image_check.h"
#include "reconstruct/sector.h"

namespace epidwatch {

/// Tries each cause on the images of all beams together. `sectors` are solved, and the rest of `check` is complete.
ProbableCause probable_cause(const ImageCheck& check, std::span<const Sector> sectors);

}  // namespace epidwatch
