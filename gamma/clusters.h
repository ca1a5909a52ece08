#pragma once

#include <cstdint>
#include <vector>

#include "gamma/gamma.h"

namespace epidwatch {

/// Voxels with gamma over 1 that are joined by their faces. Uncovered voxels form regions of their own.
struct FailingRegion {
  std::vector<std::uint32_t> voxels;
  double volume_cc = 0;
  Vec3 centre_mm;
  double max_gamma = 0;
  bool uncovered = false;
};

/// The `most` largest, the largest first.
std::vector<FailingRegion> failing_regions(const GammaMap& map, std::size_t most);

}  // namespace epidwatch
