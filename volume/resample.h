#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "volume/volume.h"

namespace epidwatch {

/// Programs round positions, some to 0.01 mm. Between grids with parallel axes that would put a whole face of one
/// outside the other, so there a point this far past the outermost voxel centres counts as on them.
inline constexpr double rounded_position_mm = 0.02;

/// The trilinear value of `volume` at each voxel centre of `grid`, and `outside` beyond its outermost voxel centres.
/// Where the centres coincide, values are copied exactly.
Volume resample(const Volume& volume, const Grid& grid, float outside);

/// Resamples a piece of a row at a time, for callers that need only some of a grid. It refers to its arguments.
class Sampler {
 public:
  Sampler(const Volume& volume, const Grid& grid, float outside, Reach reach = Reach::centres);

  /// The values from voxel `first` of the grid onwards, along axis 0.
  void fill(Index3 first, std::span<float> values) const;

 private:
  /// An AxisPlace, as distances in the volume's memory.
  struct Tap {
    std::size_t low = 0, high = 0;
    float part = 0;
    bool inside = false;
  };

  const Volume& volume_;
  const Grid& grid_;
  float outside_;
  Reach reach_;
  std::array<std::vector<Tap>, 3> taps_;  ///< Empty if the grids are tilted against each other.
  bool rows_coincide_ = false;            ///< Along axis 0, the grid's voxels are consecutive voxels of the volume.
};

/// For each axis of `from`, the axis of `grid` that runs along it, either way. Nothing if the grids are tilted.
std::optional<Index3> parallel_axes(const Grid& from, const Grid& grid);

/// The `size` voxels from voxel `first` of `grid` onwards, each cut into `split` cells. With odd numbers of cells, the
/// voxels' centres and faces are among those of the cells. Beyond either end, the grid goes on at its last spacing.
Grid sub_grid(const Grid& grid, Index3 first, Index3 size, Index3 split = {1, 1, 1});

}  // namespace epidwatch
