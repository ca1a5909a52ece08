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

/// Which of the axes lies nearest to a direction, either way.
int nearest_axis(const Axes& axes, Vec3 direction);

/// Grid::offset_mm at a fractional index: linear between voxels and beyond the ends.
double offset_at_mm(const Grid& grid, int axis, double index);

/// Whether an offset lies within the voxels of an axis, which reach half a gap past the outermost centres.
bool within_voxels(const Grid& grid, int axis, double offset_mm);

/// The voxel that holds a point.
std::optional<Index3> voxel_at(const Grid& grid, Vec3 position_mm);

/// How far a volume has values: to its outermost voxel centres, or on, unchanged, to the faces of those voxels.
enum class Reach { centres, faces };

/// The trilinear value at a point, or nothing out of reach.
std::optional<double> value_at(const Volume& volume, Vec3 position_mm, Reach reach = Reach::centres);

}  // namespace epidwatch
