#pragma once

#include "daemon/worker/measure.h"
#include "model/comparison.h"

namespace epidwatch {

/// Reconstructs a fraction's dose on `grid` and measures it, and compares each beam's images with their prediction.
/// Throws InputError for what cannot be reconstructed.
Outcome compare_images(const Imaging& imaging, const Reference& reference, const Grid& grid, Device device);

}  // namespace epidwatch
