#include "gamma/clusters.h"

#include <algorithm>

namespace epidwatch {
namespace {

enum class State : std::uint8_t { done, failing, uncovered };

/// Gathers the region around `seed`, and marks it done.
FailingRegion flood(const Volume& gamma, std::vector<State>& states, std::uint32_t seed) {
  const Grid& grid = gamma.grid;
  const std::array strides{grid.index(1, 0, 0), grid.index(0, 1, 0), grid.index(0, 0, 1)};
  const State kind = states[seed];
  FailingRegion region{.uncovered = kind == State::uncovered};
  const auto reach = [&](std::size_t index) {
    if (states[index] != kind) return;
    states[index] = State::done;
    region.voxels.push_back(std::uint32_t(index));
  };
  reach(seed);
  Vec3 moment;
  for (std::size_t visited = 0; visited != region.voxels.size();) {
    const std::size_t index = region.voxels[visited++];
    const Index3 voxel = grid.voxel(index);
    const double voxel_cc = grid.voxel_cc(voxel[2]);
    region.volume_cc += voxel_cc;
    region.max_gamma = std::max<double>(region.max_gamma, gamma.values[index]);
    moment = moment + voxel_cc * grid.position_mm(voxel);
    for (int a = 0; a < 3; ++a) {
      if (voxel[a] > 0) reach(index - strides[a]);
      if (voxel[a] + 1 < grid.size(a)) reach(index + strides[a]);
    }
  }
  region.centre_mm = (1 / region.volume_cc) * moment;
  return region;
}

}  // namespace

std::vector<FailingRegion> failing_regions(const GammaMap& map, std::size_t most) {
  std::vector<State> states(map.gamma.values.size());
  std::vector<std::uint32_t> seeds = map.uncovered;
  for (std::uint32_t index = 0; const float gamma : map.gamma.values) {
    if (gamma > 1) seeds.push_back(index);
    ++index;
  }
  for (const std::uint32_t index : seeds) states[index] = State::failing;
  for (const std::uint32_t index : map.uncovered) states[index] = State::uncovered;

  std::vector<FailingRegion> largest;
  for (const std::uint32_t seed : seeds) {
    if (states[seed] == State::done) continue;
    FailingRegion region = flood(map.gamma, states, seed);
    const auto place = std::ranges::upper_bound(largest, region.volume_cc, std::greater(), &FailingRegion::volume_cc);
    largest.insert(place, std::move(region));
    if (largest.size() > most) largest.pop_back();
  }
  return largest;
}

}  // namespace epidwatch
