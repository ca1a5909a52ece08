#pragma once

#include <cstddef>
#include <limits>
#include <span>

#include "volume/host_device.h"

// The squared Euclidean distance separates by axis (Saito and Toriwaki, 1994): first the distance within each row,
// then along each other axis the least of a voxel's value plus its squared offset. That search runs outwards, and
// stops at the band or once the offset alone exceeds the best value, so it is exact for any spacing.

namespace epidwatch {

inline constexpr float beyond_band = std::numeric_limits<float>::infinity();

/// In place, from 0 at the seeds and beyond_band elsewhere to squared distances within a row. Called with each row.
struct RowPass {
  float* values;
  int width;
  float spacing_mm;

  EPIDWATCH_HOST_DEVICE void operator()(std::size_t row_index) const {
    float* row = values + row_index * width;
    for (int i = 0, seed = -1; i <= width; ++i) {
      if (i < width && row[i] != 0) continue;
      const int middle = seed < 0 ? -1 : i == width ? width - 1 : (seed + i) / 2;
      for (int between = seed + 1; between < i && (seed >= 0 || i < width); ++between) {
        const float distance_mm = float(between <= middle ? between - seed : i - between) * spacing_mm;
        row[between] = distance_mm * distance_mm;
      }
      seed = i;
    }
  }
};

/// The pass along axis 1 or 2. Called with each group of `Lanes` voxels of a row: one for a GPU thread, several for
/// a CPU's vector registers.
template <int Lanes>
struct AxisPass {
  const float* from;
  float* to;
  const double* offsets_mm;  ///< Of the voxels along the axis.
  int size;
  std::size_t stride;  ///< From one voxel to the next along the axis.
  float band_mm2;

  EPIDWATCH_HOST_DEVICE void operator()(std::size_t group) const {
    const std::size_t index = group * Lanes;
    const int at = int(index / stride % size);
    const float* line = from + (index - at * stride);
    float best[Lanes];
    for (int lane = 0; lane < Lanes; ++lane) best[lane] = from[index + lane];
    for (int step = -1; step <= 1; step += 2) {
      for (int other = at + step; other >= 0 && other < size; other += step) {
        const double offset_mm = offsets_mm[other] - offsets_mm[at];
        const auto offset_mm2 = float(offset_mm * offset_mm);
        if (offset_mm2 > band_mm2) break;
        const float* values = line + other * stride;
        int open = 0;
        for (int lane = 0; lane < Lanes; ++lane) {
          const float candidate = values[lane] + offset_mm2;
          best[lane] = candidate < best[lane] ? candidate : best[lane];
          open |= best[lane] > offset_mm2 ? -1 : 0;
        }
        if (open == 0) break;
      }
    }
    for (int lane = 0; lane < Lanes; ++lane) to[index + lane] = best[lane];
  }
};

/// A box of voxels to be turned into squared distances. Its width is a multiple of any number of lanes in use.
struct DistanceJob {
  int width = 0, rows = 0, planes = 0;
  float spacing_mm = 0, band_mm2 = 0;
  std::span<const double> offsets_mm;  ///< Of the rows, then of the planes.
};

/// All three passes, which leave their result in `values`. launch(count, pass) calls pass(i) for each i below count.
template <int Lanes, class Launch>
void run_distance_passes(const DistanceJob& job, const double* offsets_mm, float* values, float* scratch,
                         const Launch& launch) {
  const std::size_t width = job.width, plane = width * job.rows, groups = plane * job.planes / Lanes;
  launch(std::size_t(job.rows) * job.planes, RowPass{values, job.width, job.spacing_mm});
  launch(groups, AxisPass<Lanes>{values, scratch, offsets_mm, job.rows, width, job.band_mm2});
  launch(groups, AxisPass<Lanes>{scratch, values, offsets_mm + job.rows, job.planes, plane, job.band_mm2});
}

/// In distance.cu.
void run_distance_passes_cuda(const DistanceJob& job, std::span<float> values);

}  // namespace epidwatch
