#include "volume/distance.h"

#include <algorithm>
#include <memory>

#include "volume/distance_pass.h"
#include "volume/error.h"
#include "volume/parallel.h"

namespace epidwatch {
namespace {

constexpr int lanes = 16;

void run_passes(const DistanceJob& job, std::span<float> values, Device device) {
  constexpr double cpu_seconds_a_voxel = 5e-9;
  [[maybe_unused]] const Device chosen = choose_device(device, cpu_seconds_a_voxel * double(values.size()));
#if EPIDWATCH_HAS_CUDA
  if (chosen == Device::cuda) {
    run_distance_passes_cuda(job, values);
    return;
  }
#endif
  const auto scratch = std::make_unique_for_overwrite<float[]>(values.size());
  const auto launch = [](std::size_t count, const auto& pass) {
    constexpr std::size_t batch = 512;
    parallel_for((count + batch - 1) / batch, [&](std::size_t b) {
      for (std::size_t i = b * batch; i < std::min(count, (b + 1) * batch); ++i) pass(i);
    });
  };
  run_distance_passes<lanes>(job, job.offsets_mm.data(), values.data(), scratch.get(), launch);
}

/// The mask's box with the band around it, or with one voxel around it for depths.
DistanceMap box_around(const Grid& grid, const Mask& mask, double band_mm, bool depth) {
  DistanceMap map;
  for (int a = 0; a < 3; ++a) {
    const auto past = [&](int voxel, int side) {
      const double reach_mm = grid.offset_mm(a, voxel) + side * (band_mm + same_position_mm);
      const double steps = depth ? 1 : std::floor(std::abs(grid.fractional_index(a, reach_mm) - voxel));
      return int(std::clamp(voxel + side * steps, 0.0, grid.size(a) - 1.0));
    };
    map.first[a] = past(mask.first[a], -1);
    map.size[a] = past(mask.first[a] + mask.size[a] - 1, 1) - map.first[a] + 1;
  }
  return map;
}

/// The box's voxels in rows of `width`: 0 where distances start, and beyond_band elsewhere.
std::vector<float> seeds(const DistanceMap& box, const Mask& mask, int width, bool depth) {
  const float inside = depth ? beyond_band : 0, outside = depth ? 0 : beyond_band;
  std::vector<float> values(std::size_t(width) * box.size[1] * box.size[2], outside);
  parallel_for(box.size[2], [&](std::size_t plane) {
    for (int j = 0; j < box.size[1]; ++j) {
      float* row = &values[(plane * box.size[1] + j) * width];
      const int mask_j = box.first[1] + j - mask.first[1], mask_k = box.first[2] + int(plane) - mask.first[2];
      if (mask_j >= 0 && mask_j < mask.size[1] && mask_k >= 0 && mask_k < mask.size[2]) {
        const float* parts = &mask.parts[(std::size_t(mask_k) * mask.size[1] + mask_j) * mask.size[0]];
        std::transform(parts, parts + mask.size[0], row + (mask.first[0] - box.first[0]),
                       [&](float part) { return part >= 0.5F ? inside : outside; });
      }
      std::fill(row + box.size[0], row + width, beyond_band);
    }
  });
  return values;
}

DistanceMap distance_map(const Grid& grid, const Mask& mask, double band_mm, Device device, bool depth) {
  if (!(band_mm >= 0)) refuse("the band of {} mm is negative", band_mm);
  if (mask.parts.empty()) return {};
  DistanceMap map = box_around(grid, mask, band_mm, depth);
  std::vector<double> offsets_mm;
  for (int a = 1; a < 3; ++a) {
    for (int i = 0; i < map.size[a]; ++i) offsets_mm.push_back(grid.offset_mm(a, map.first[a] + i));
  }
  const double largest_mm2 = std::numeric_limits<float>::max();
  const DistanceJob job{.width = (map.size[0] + lanes - 1) / lanes * lanes,
                        .rows = map.size[1],
                        .planes = map.size[2],
                        .spacing_mm = float(grid.spacing_mm(0)),
                        .band_mm2 = float(std::min(band_mm * band_mm * (1 + 1e-6), largest_mm2)),
                        .offsets_mm = offsets_mm};
  map.mm = seeds(map, mask, job.width, depth);
  run_passes(job, map.mm, device);

  float* packed = map.mm.data();  // Drops the padding of each row, in place.
  for (std::size_t row = 0; row < std::size_t(job.rows) * job.planes; ++row, packed += map.size[0]) {
    float* squares = &map.mm[row * job.width];
    for (int group = 0; group < job.width; group += lanes) {
      for (int lane = 0; lane < lanes; ++lane) {
        float& value = squares[group + lane];
        value = std::sqrt(value) + (value <= job.band_mm2 ? 0 : beyond_band);
      }
    }
    if (packed != squares) std::copy_n(squares, map.size[0], packed);
  }
  map.mm.resize(packed - map.mm.data());
  return map;
}

}  // namespace

DistanceMap distance_to(const Grid& grid, const Mask& mask, double band_mm, Device device) {
  return distance_map(grid, mask, band_mm, device, false);
}

DistanceMap depth_in(const Grid& grid, const Mask& mask, double band_mm, Device device) {
  return distance_map(grid, mask, band_mm, device, true);
}

}  // namespace epidwatch
