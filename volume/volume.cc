#include "volume/volume.h"

#include <algorithm>

namespace epidwatch {

std::optional<double> value_at(const Volume& volume, Vec3 position_mm) {
  const Grid& grid = volume.grid;
  const Vec3 local_mm = grid.local_mm(position_mm);
  Index3 low{}, high{};
  Vec3 part;
  for (int a = 0; a < 3; ++a) {
    const int last = grid.size(a) - 1;
    if (!(local_mm[a] >= -same_position_mm && local_mm[a] <= grid.offset_mm(a, last) + same_position_mm)) return {};
    const double at = std::clamp(grid.fractional_index(a, local_mm[a]), 0.0, double(last));
    low[a] = int(at);
    high[a] = std::min(low[a] + 1, last);
    part[a] = at - low[a];
  }
  const auto along_x = [&](int j, int k) {
    return std::lerp(double{volume.values[grid.index(low[0], j, k)]}, double{volume.values[grid.index(high[0], j, k)]},
                     part.x);
  };
  const auto along_y = [&](int k) { return std::lerp(along_x(low[1], k), along_x(high[1], k), part.y); };
  return std::lerp(along_y(low[2]), along_y(high[2]), part.z);
}

}  // namespace epidwatch
