#include "reconstruct/anatomy.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "volume/error.h"
#include "volume/parallel.h"
#include "volume/resample.h"

namespace epidwatch {
namespace {

constexpr float air_below = 0.03F;  // Above the noise of air in a CT, and below any lung.
constexpr float tissue_above = 0.7F;
constexpr float no_value = std::numeric_limits<float>::quiet_NaN();

template <class Visit>
void for_each_voxel(const Grid& grid, const Visit& visit) {
  for (int k = 0; k < grid.size(2); ++k) {
    for (int j = 0; j < grid.size(1); ++j) {
      for (int i = 0; i < grid.size(0); ++i) visit(Index3{i, j, k}, grid.index(i, j, k));
    }
  }
}

/// The means of value(voxel) over blocks as near `block_mm` as whole voxels allow. Beyond the grid, values are 0.
template <class Value>
Volume block_means(const Volume& volume, double block_mm, const Value& value) {
  const Grid& grid = volume.grid;
  Index3 block{}, size{};
  Vec3 spacing_mm, first_mm;
  for (int a = 0; a < 3; ++a) {
    block[a] = std::max(1, int(block_mm / grid.spacing_mm(a) + 0.45));
    size[a] = (grid.size(a) + block[a] - 1) / block[a];
    spacing_mm[a] = block[a] * grid.spacing_mm(a);
    first_mm[a] = (spacing_mm[a] - grid.spacing_mm(a)) / 2;
  }
  Volume means{Grid(grid.to_patient()(first_mm), size, spacing_mm, grid.axes())};
  means.values.resize(means.grid.voxels());
  const float share = 1.0F / float(block[0] * block[1] * block[2]);
  parallel_for(size[2], [&](std::size_t plane) {
    for (int k = int(plane) * block[2]; k < std::min(grid.size(2), int(plane + 1) * block[2]); ++k) {
      for (int j = 0; j < grid.size(1); ++j) {
        const float* row = &volume.values[grid.index(0, j, k)];
        float* mean = &means.values[means.grid.index(0, j / block[1], int(plane))];
        for (int i = 0; i < grid.size(0); ++mean) {
          for (const int end = std::min(grid.size(0), i + block[0]); i < end; ++i) *mean += share * value(row[i]);
        }
      }
    }
  });
  return means;
}

/// The least and greatest index on each axis of some voxels.
struct Bounds {
  Index3 low{Grid::max_size, Grid::max_size, Grid::max_size}, high{-1, -1, -1};

  void include(Index3 voxel) {
    for (int a = 0; a < 3; ++a) {
      low[a] = std::min(low[a], voxel[a]);
      high[a] = std::max(high[a], voxel[a]);
    }
  }

  Grid of(const Grid& grid, int margin) const {
    return sub_grid(
        grid, {low[0] - margin, low[1] - margin, low[2] - margin},
        {high[0] - low[0] + 1 + 2 * margin, high[1] - low[1] + 1 + 2 * margin, high[2] - low[2] + 1 + 2 * margin});
  }
};

Volume cropped_to_matter(const Volume& density) {
  Bounds bounds;
  for_each_voxel(density.grid, [&](Index3 voxel, std::size_t index) {
    if (density.values[index] > 0) bounds.include(voxel);
  });
  if (bounds.high[0] < 0) refuse("the CT holds nothing but air: check its rescale and the density table");
  return resample(density, bounds.of(density.grid, 2), 0);
}

}  // namespace

Volume density_of(const Volume& hu, const Curve& density_by_hu) {
  if (hu.grid.size(2) < 2) refuse("the CT has a single slice: supply the whole series");
  if (!hu.grid.even()) {
    const Grid& grid = hu.grid;
    const double length_mm = grid.offset_mm(2, grid.size(2) - 1);
    const int gaps = int(std::ceil(length_mm / std::min(2.0, grid.spacing_mm(2))));
    const Grid even(grid.origin_mm(), {grid.size(0), grid.size(1), gaps + 1},
                    {grid.spacing_mm(0), grid.spacing_mm(1), length_mm / gaps}, grid.axes());
    return density_of(resample(hu, even, no_value), density_by_hu);
  }
  constexpr int least_hu = -1100, most_hu = 32000;
  std::vector<float> table(most_hu - least_hu + 1);
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = float(density_by_hu.at(double(i) + least_hu));
  return block_means(hu, 2, [&](float value) {
    return std::isnan(value) ? no_value : table[int(std::clamp<float>(value, least_hu, most_hu) + (0.5F - least_hu))];
  });
}

Volume overlay(const Volume& planning, const Volume& daily) {
  const Grid& grid = planning.grid;
  Bounds bounds;
  bounds.include({0, 0, 0});
  bounds.include({grid.size(0) - 1, grid.size(1) - 1, grid.size(2) - 1});
  std::size_t tissue = 0, shared = 0;
  for_each_voxel(daily.grid, [&](Index3 voxel, std::size_t index) {
    if (!(daily.values[index] > tissue_above)) return;
    const Vec3 local_mm = grid.local_mm(daily.grid.position_mm(voxel));
    const auto nearest = [&](int a) {
      return int(std::lround(std::clamp(local_mm[a] / grid.spacing_mm(a), -1e6, 1e6)));
    };
    const Index3 at{nearest(0), nearest(1), nearest(2)};
    bounds.include(at);
    ++tissue;
    const auto inside = [&](int a) { return at[a] >= 0 && at[a] < grid.size(a); };
    shared += inside(0) && inside(1) && inside(2) && planning.values[grid.index(at[0], at[1], at[2])] > air_below;
  });
  if (shared * 10 <= tissue) {
    refuse(
        "the CT of the day shows no tissue where the planning CT does: check its frame of reference and registration");
  }
  Volume merged = resample(planning, bounds.of(grid, 0), 0);
  const Volume replacement = resample(daily, merged.grid, no_value);
  for (std::size_t i = 0; i < merged.values.size(); ++i) {
    if (!std::isnan(replacement.values[i])) merged.values[i] = replacement.values[i];
  }
  return merged;
}

void Extent::include(Vec3 projected) {
  box.include(projected.x, projected.y);
  near_mm = std::min(near_mm, projected.z);
  far_mm = std::max(far_mm, projected.z);
}

Anatomy::Anatomy(const Volume& density) {
  Volume matter = density;
  for (float& value : matter.values) value = value > air_below ? value : 0;
  fine_ = cropped_to_matter(matter);
  coarse_ = cropped_to_matter(block_means(fine_, 7, [](float value) { return value; }));

  const Grid& grid = coarse_.grid;
  const std::array<std::size_t, 3> strides{1, grid.index(0, 1, 0), grid.index(0, 0, 1)};
  for_each_voxel(grid, [&](Index3 voxel, std::size_t index) {
    const auto meets_air = [&](std::size_t n) {
      return coarse_.values[index - n] == 0 || coarse_.values[index + n] == 0;
    };
    if (coarse_.values[index] > 0 && std::ranges::any_of(strides, meets_air)) {
      surface_mm_.push_back(grid.position_mm(voxel));
    }
  });
  for (const int k : {0, matter.grid.size(2) - 1}) {
    for (int j = 0; j < matter.grid.size(1); j += 2) {
      for (int i = 0; i < matter.grid.size(0); i += 2) {
        if (matter.values[matter.grid.index(i, j, k)] > tissue_above) {
          cut_faces_mm_.push_back(matter.grid.position_mm({i, j, k}));
        }
      }
    }
  }
}

Extent Anatomy::extent(const BeamGeometry& geometry, const Box& box) const {
  const Grid& grid = coarse_.grid;
  const double reach_mm = std::max({grid.spacing_mm(0), grid.spacing_mm(1), grid.spacing_mm(2)});
  const Box searched = box.grown(reach_mm);
  Extent extent;
  for (const Vec3& position_mm : surface_mm_) {
    const Vec3 seen = geometry.project(position_mm);
    // Nothing can lie in the head of the machine, or beyond the panel's furthest place.
    if (searched.holds(seen.x, seen.y) && seen.z > 0.3 * geometry.sad_mm && seen.z < 2 * geometry.sad_mm) {
      extent.include(seen);
    }
  }
  return {extent.box.grown(2 * reach_mm).within(box), extent.near_mm - reach_mm, extent.far_mm + reach_mm};
}

void Anatomy::clear_outside(Volume& volume) const {
  // The air around the patient is flooded in each plane of the scan by itself, so that airways stay inside.
  const Grid& grid = fine_.grid;
  Volume inside{grid, std::vector<float>(grid.voxels(), 1)};
  const int columns = grid.size(0), pixels = columns * grid.size(1);
  parallel_for(grid.size(2), [&](std::size_t k) {
    const float* density = &fine_.values[k * pixels];
    float* marks = &inside.values[k * pixels];
    std::vector<int> front{0};
    while (!front.empty()) {
      const int from = front.back();
      front.pop_back();
      for (const int to : {from - 1, from + 1, from - columns, from + columns}) {
        if (to < 0 || to >= pixels || marks[to] == 0 || density[to] > 0) continue;
        marks[to] = 0;
        front.push_back(to);
      }
    }
  });
  const Volume kept = resample(inside, volume.grid, 0);
  for (std::size_t i = 0; i < kept.values.size(); ++i) {
    if (kept.values[i] < 0.01F) volume.values[i] = 0;
  }
}

}  // namespace epidwatch
