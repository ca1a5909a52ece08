#pragma once

#include <optional>

#include "volume/volume.h"

namespace epidwatch {

/// The trilinear value of `volume` at each voxel centre of `grid`, and `outside` beyond its outermost voxel centres.
/// Where the centres coincide, values are copied exactly.
Volume resample(const Volume& volume, const Grid& grid, float outside);

/// For each axis of `from`, the axis of `grid` that runs along it, either way. Nothing if the grids are tilted.
std::optional<Index3> parallel_axes(const Grid& from, const Grid& grid);

/// The grid of `size` voxels that starts at voxel `first` of `grid`. It may reach beyond either end, where it goes on
/// at the outermost spacing.
Grid sub_grid(const Grid& grid, Index3 first, Index3 size);

}  // namespace epidwatch
