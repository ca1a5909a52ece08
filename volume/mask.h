#pragma once

#include <vector>

#include "volume/grid.h"

namespace epidwatch {

/// A region of a grid: the part of each voxel, 0 to 1, that lies in it. Voxels outside the box have none.
struct Mask {
  Index3 first{};  ///< The box's first voxel in the grid.
  Index3 size{};
  std::vector<float> parts;  ///< One per voxel of the box, axis 0 fastest.
};

/// Calls visit(index in the grid, volume in cc) for each voxel that the mask touches, in memory order.
template <class Visit>
void for_each_voxel(const Grid& grid, const Mask& mask, Visit&& visit) {
  const float* part = mask.parts.data();
  for (int k = mask.first[2]; k < mask.first[2] + mask.size[2]; ++k) {
    const double voxel_cc = grid.voxel_cc(k);
    for (int j = mask.first[1]; j < mask.first[1] + mask.size[1]; ++j) {
      const std::size_t row = grid.index(mask.first[0], j, k);
      for (int i = 0; i < mask.size[0]; ++i, ++part) {
        if (*part > 0) visit(row + i, *part * voxel_cc);
      }
    }
  }
}

}  // namespace epidwatch
