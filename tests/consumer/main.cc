#include <gamma/statistics.h>

#include <cstdio>

int main() {
  const epidwatch::Grid grid({0, 0, 0}, {20, 20, 20}, {2, 2, 2});  // Origin in mm, size, spacing in mm.
  const epidwatch::Volume planned{grid, std::vector<float>(grid.voxels(), 2.00F)};
  const epidwatch::Volume delivered{grid, std::vector<float>(grid.voxels(), 2.03F)};
  const epidwatch::GammaMap map = compute_gamma(planned, delivered, {.dose_percent = 3, .dta_mm = 3});
  const epidwatch::GammaStatistics statistics = gamma_statistics(map);
  std::printf("%.1f%% pass, mean %.2f\n", statistics.pass_rate_percent, statistics.mean);
}
