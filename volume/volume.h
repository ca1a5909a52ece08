#pragma once

#include <optional>
#include <vector>

#include "volume/grid.h"

namespace epidwatch {

/// One value per voxel of a grid, in the order of Grid::index.
struct Volume {
  Grid grid;
  std::vector<float> values;
};

/// The trilinear value at a point, or nothing outside the outermost voxel centres.
std::optional<double> value_at(const Volume& volume, Vec3 position_mm);

}  // namespace epidwatch
