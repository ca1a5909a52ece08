#include "gamma/statistics.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace epidwatch {
namespace {

/// Floats that are not negative sort like their bits, so two histograms of half the bits each find a percentile.
constexpr int half_bits = 16;
constexpr std::uint32_t bins = 1U << half_bits;

/// Calls visit(gamma, volume in cc) for each evaluated point.
template <class Visit>
void for_each_point(const Volume& gamma, const Mask* region, Visit&& visit) {
  const float* values = gamma.values.data();
  const auto visit_voxel = [&](std::size_t voxel, double volume_cc) {
    if (!std::isnan(values[voxel])) visit(values[voxel], volume_cc);
  };
  if (region != nullptr) return for_each_voxel(gamma.grid, *region, visit_voxel);
  for (int k = 0; k < gamma.grid.size(2); ++k) {
    const double voxel_cc = gamma.grid.voxel_cc(k);
    const std::size_t end = gamma.grid.index(0, 0, k + 1);
    for (std::size_t voxel = gamma.grid.index(0, 0, k); voxel < end; ++voxel) visit_voxel(voxel, voxel_cc);
  }
}

std::size_t count_inside(const std::vector<std::uint32_t>& voxels, const Grid& grid, const Mask* region) {
  if (region == nullptr) return voxels.size();
  return std::ranges::count_if(voxels, [&](std::uint32_t voxel) {
    const Index3 at = grid.voxel(voxel);
    std::size_t index = 0;
    for (int axis = 2; axis >= 0; --axis) {
      const int i = at[axis] - region->first[axis];
      if (i < 0 || i >= region->size[axis]) return false;
      index = index * region->size[axis] + i;
    }
    return region->parts[index] > 0;
  });
}

/// The highest bin that, with those above it, holds more than `tail_cc`. Takes what is above it from `tail_cc`.
std::uint32_t bin_at_tail(const std::vector<double>& histogram_cc, double& tail_cc) {
  std::uint32_t bin = bins - 1;
  while (bin > 0 && histogram_cc[bin] <= tail_cc) tail_cc -= histogram_cc[bin--];
  return bin;
}

}  // namespace

GammaStatistics gamma_statistics(const GammaMap& map, const Mask* region) {
  std::vector<double> histogram_cc(bins);
  std::size_t points = 0;
  double total_cc = 0, passed_cc = 0, sum = 0;
  float highest = 0;
  for_each_point(map.gamma, region, [&](float gamma, double volume_cc) {
    ++points;
    total_cc += volume_cc;
    passed_cc += volume_cc * int{gamma <= 1};
    sum += volume_cc * gamma;
    highest = std::max(highest, gamma);
    histogram_cc[std::bit_cast<std::uint32_t>(gamma) >> half_bits] += volume_cc;
  });
  if (points == 0) return {};

  double tail_cc = total_cc * (0.01 + 1e-10);  // Rounding must not decide when exactly 1% lies above a value.
  const std::uint32_t upper_half = bin_at_tail(histogram_cc, tail_cc);
  std::ranges::fill(histogram_cc, 0);
  for_each_point(map.gamma, region, [&](float gamma, double volume_cc) {
    const auto bits = std::bit_cast<std::uint32_t>(gamma);
    if (bits >> half_bits == upper_half) histogram_cc[bits % bins] += volume_cc;
  });
  const std::uint32_t lower_half = bin_at_tail(histogram_cc, tail_cc);

  return {.points = points,
          .uncovered = count_inside(map.uncovered, map.gamma.grid, region),
          .unproven = count_inside(map.unproven, map.gamma.grid, region),
          .pass_rate_percent = 100 * (passed_cc / total_cc),
          .mean = sum / total_cc,
          .p99 = std::bit_cast<float>(upper_half << half_bits | lower_half),
          .max = highest};
}

}  // namespace epidwatch
