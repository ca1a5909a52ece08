#include "volume/volume.h"

#include <algorithm>

namespace epidwatch {

AxisPlace place_on_axis(const Grid& grid, int axis, double offset_mm) {
  const int last = grid.size(axis) - 1;
  if (!(offset_mm > same_position_mm)) return {0, 0, 0, offset_mm >= -same_position_mm};
  const double beyond_mm = offset_mm - grid.offset_mm(axis, last);
  if (beyond_mm >= -same_position_mm) return {last, last, 0, beyond_mm <= same_position_mm};
  const double at = grid.fractional_index(axis, offset_mm);
  const int low = int(at), nearest = at - low < 0.5 ? low : low + 1;
  if (std::abs(offset_mm - grid.offset_mm(axis, nearest)) <= same_position_mm) return {nearest, nearest, 0, true};
  return {low, low + 1, at - low, true};
}

int nearest_axis(const Axes& axes, Vec3 direction) {
  return int(std::ranges::max_element(axes, {}, [&](Vec3 axis) { return std::abs(dot(axis, direction)); }) -
             axes.begin());
}

double offset_at_mm(const Grid& grid, int axis, double index) {
  if (axis != 2 || grid.even()) return index * grid.spacing_mm(axis);
  const int below = int(std::clamp(index, 0.0, grid.size(2) - 2.0));
  return std::lerp(grid.offset_mm(2, below), grid.offset_mm(2, below + 1), index - below);
}

bool within_voxels(const Grid& grid, int axis, double offset_mm) {
  return offset_mm >= offset_at_mm(grid, axis, -0.5) - same_position_mm &&
         offset_mm <= offset_at_mm(grid, axis, grid.size(axis) - 0.5) + same_position_mm;
}

std::optional<Index3> voxel_at(const Grid& grid, Vec3 position_mm) {
  const Vec3 local_mm = grid.local_mm(position_mm);
  Index3 voxel{};
  for (int a = 0; a < 3; ++a) {
    if (!within_voxels(grid, a, local_mm[a])) return {};
    voxel[a] = std::clamp(int(std::floor(grid.fractional_index(a, local_mm[a]) + 0.5)), 0, grid.size(a) - 1);
  }
  return voxel;
}

std::optional<double> value_at(const Volume& volume, Vec3 position_mm, Reach reach) {
  const Grid& grid = volume.grid;
  const Vec3 local_mm = grid.local_mm(position_mm);
  const AxisPlace x = place_on_axis(grid, 0, local_mm.x), y = place_on_axis(grid, 1, local_mm.y),
                  z = place_on_axis(grid, 2, local_mm.z);
  if (!(x.inside && y.inside && z.inside) && (reach == Reach::centres || !voxel_at(grid, position_mm))) return {};
  const auto blend = [](double low, double high, double part) { return low + part * (high - low); };
  const auto along_x = [&](int j, int k) {
    return blend(volume.values[grid.index(x.low, j, k)], volume.values[grid.index(x.high, j, k)], x.part);
  };
  const auto along_y = [&](int k) { return blend(along_x(y.low, k), along_x(y.high, k), y.part); };
  return blend(along_y(z.low), along_y(z.high), z.part);
}

}  // namespace epidwatch
