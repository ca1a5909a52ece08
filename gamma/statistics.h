#pragma once

#include <cstddef>

#include "gamma/gamma.h"

namespace epidwatch {

/// Over the evaluated points, weighted by volume. With no points, all figures are 0.
struct GammaStatistics {
  std::size_t points = 0, uncovered = 0, unproven = 0;
  double pass_rate_percent = 0, mean = 0, p99 = 0, max = 0;
};

/// Of the whole map, or of the part inside `region`.
GammaStatistics gamma_statistics(const GammaMap& map, const Mask* region = nullptr);

}  // namespace epidwatch
