#include "volume/resample.h"

#include <algorithm>

#include "volume/parallel.h"

namespace epidwatch {
namespace {

/// An AxisPlace, as distances in the source's memory.
struct Tap {
  std::size_t low = 0, high = 0;
  float part = 0;
  bool inside = false;
};

std::vector<Tap> taps_along(const Grid& grid, int axis, const Grid& source, int source_axis) {
  const std::size_t stride = source.index(int(source_axis == 0), int(source_axis == 1), int(source_axis == 2));
  std::vector<Tap> taps;
  for (Index3 voxel{}; voxel[axis] < grid.size(axis); ++voxel[axis]) {
    const AxisPlace place = place_on_axis(source, source_axis, source.local_mm(grid.position_mm(voxel))[source_axis]);
    taps.push_back({place.low * stride, place.high * stride, float(place.part), place.inside});
  }
  return taps;
}

float blend(float low, float high, float part) { return low + part * (high - low); }

void resample_parallel(const Volume& source, Index3 source_axes, Volume& result) {
  const Grid& grid = result.grid;
  std::array<std::vector<Tap>, 3> taps;
  for (int a = 0; a < 3; ++a) taps[a] = taps_along(grid, a, source.grid, source_axes[a]);
  parallel_for(grid.size(2), [&](std::size_t k) {
    const Tap z = taps[2][k];
    for (int j = 0; j < grid.size(1) && z.inside; ++j) {
      const Tap y = taps[1][j];
      if (!y.inside) continue;
      const auto fill_row = [&](const auto& across) {
        float* value = &result.values[grid.index(0, j, int(k))];
        for (const Tap& x : taps[0]) {
          if (x.inside) *value = x.low == x.high ? across(x.low) : blend(across(x.low), across(x.high), x.part);
          ++value;
        }
      };
      const float *near = &source.values[z.low], *far = &source.values[z.high];
      if (y.low == y.high && z.low == z.high) {
        fill_row([&](std::size_t x) { return near[y.low + x]; });
      } else {
        fill_row([&](std::size_t x) {
          return blend(blend(near[y.low + x], near[y.high + x], y.part), blend(far[y.low + x], far[y.high + x], y.part),
                       z.part);
        });
      }
    }
  });
}

void resample_tilted(const Volume& source, Volume& result) {
  const Grid& grid = result.grid;
  const Vec3 step_mm = grid.spacing_mm(0) * grid.axes()[0];
  parallel_for(grid.size(2), [&](std::size_t k) {
    for (int j = 0; j < grid.size(1); ++j) {
      const Vec3 start_mm = grid.position_mm({0, j, int(k)});
      float* row = &result.values[grid.index(0, j, int(k))];
      for (int i = 0; i < grid.size(0); ++i) row[i] = float(value_at(source, start_mm + i * step_mm).value_or(row[i]));
    }
  });
}

}  // namespace

std::optional<Index3> parallel_axes(const Grid& from, const Grid& grid) {
  constexpr double largest_tilt = 1e-7;  // Under same_position_mm across a metre.
  Index3 axes{};
  for (int a = 0; a < 3; ++a) {
    const auto along = std::ranges::find_if(
        grid.axes(), [&](Vec3 axis) { return length(cross(axis, from.axes()[a])) < largest_tilt; });
    if (along == grid.axes().end()) return {};
    axes[a] = int(along - grid.axes().begin());
  }
  return axes;
}

Volume resample(const Volume& volume, const Grid& grid, float outside) {
  if (same_grid(volume.grid, grid)) return {grid, volume.values};
  Volume result{grid, std::vector<float>(grid.voxels(), outside)};
  if (const auto axes = parallel_axes(grid, volume.grid)) {
    resample_parallel(volume, *axes, result);
  } else {
    resample_tilted(volume, result);
  }
  return result;
}

Grid sub_grid(const Grid& grid, Index3 first, Index3 size) {
  const Vec3 corner_mm = grid.position_mm({first[0], first[1], 0});
  if (grid.even()) {
    return {grid.position_mm(first), size, {grid.spacing_mm(0), grid.spacing_mm(1), grid.spacing_mm(2)}, grid.axes()};
  }
  std::vector<double> planes_mm;
  for (int k = first[2]; k < first[2] + size[2]; ++k) {
    const int below = std::clamp(k, 0, grid.size(2) - 2);
    planes_mm.push_back(std::lerp(grid.offset_mm(2, below), grid.offset_mm(2, below + 1), double(k - below)));
  }
  return Grid::of_planes(corner_mm, {size[0], size[1]}, {grid.spacing_mm(0), grid.spacing_mm(1)}, planes_mm,
                         grid.axes());
}

}  // namespace epidwatch
