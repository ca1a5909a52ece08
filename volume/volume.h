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

/// Where an offset lies along one axis of a grid: `part` of the way from voxel `low` to voxel `high`. On a voxel
/// centre both are that voxel. Beyond the outermost centres both are the nearest voxel, and `inside` is false.
struct AxisPlace {
  int low = 0, high = 0;
  double part = 0;
  bool inside = false;
};

AxisPlace place_on_axis(const Grid& grid, int axis, double offset_mm);

/// The trilinear value at a point, or nothing outside the outermost voxel centres.
std::optional<double> value_at(const Volume& volume, Vec3 position_mm);

}  // namespace epidwatch
