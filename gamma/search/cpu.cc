#include <algorithm>
#include <atomic>

#include "gamma/search/back_ends.h"
#include "gamma/search/cpu_avx2.h"
#include "gamma/search/pool_search.h"
#include "gamma/search/vector_lanes.h"
#include "volume/parallel.h"

namespace epidwatch::search {
namespace {

/// Calls work(first row, end row) on all threads. The pieces do not depend on the number of threads, so neither do
/// the pools and the results.
void for_rows(const Points& points, const std::function<void(int, int)>& work) {
  const int rows = points.size[1] * points.size[2];
  const int piece = std::max(1, std::clamp(rows * points.size[0] / 128, 1024, 16384) / points.size[0]);
  parallel_for((rows + piece - 1) / piece,
               [&](std::size_t i) { work(int(i) * piece, std::min(int(i + 1) * piece, rows)); });
}

/// Whether any of `count` doses reaches the cut-off.
template <int count>
bool any_reaches(const float* dose, float cutoff) {
  int reached = 0;
  for (int i = 0; i < count; ++i) reached |= int{dose[i] >= cutoff};
  return reached != 0;
}

bool search_rows(const Problem& problem, int first_row, int end_row, PoolSearcher searcher, float* map) {
  const Points points = problem.points();
  CpuPool pool;
  int voxels[CpuPool::capacity], pooled = 0;
  bool marked = false;
  const auto drain = [&] {
    searcher(problem.field(), pool, pooled);
    for (int i = 0; i < pooled; ++i) marked |= is_marked(map[voxels[i]] = outcome(problem.field(), pool.points[i]));
    pooled = 0;
  };
  constexpr int run = 16;
  for (int row = first_row; row < end_row; ++row) {
    const int j = row % points.size[1], k = row / points.size[1], first = row * points.size[0];
    const float* dose = points.dose + first;
    for (int start = 0; start < points.size[0]; start += run) {
      const int end = std::min(start + run, points.size[0]);
      if (end - start == run && !any_reaches<run>(dose + start, points.cutoff)) continue;
      for (int i = start; i < end; ++i) {
        if (!(dose[i] >= points.cutoff)) continue;
        if (place(points, i, j, k, dose[i], pool.points[pooled])) {
          voxels[pooled++] = first + i;
          if (pooled == CpuPool::capacity) drain();
        } else {
          map[first + i] = uncovered_mark;
          marked = true;
        }
      }
    }
  }
  drain();
  return marked;
}

}  // namespace

void search_portably(const Field<float>& field, CpuPool& pool, int points) {
  PoolSearch<VectorLanes<Floats4, Ints4>, CpuPool>(field, pool).run(points);
}

PoolSearcher fastest_pool_searcher() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return search_with_avx2;
#endif
  return search_portably;
}

bool search_on_cpu(Problem& problem, std::span<float> map, PoolSearcher searcher) {
  problem.build_pyramid();
  std::atomic<bool> marked = false;
  for_rows(problem.points(), [&](int first_row, int end_row) {
    if (search_rows(problem, first_row, end_row, searcher, map.data())) marked = true;
  });
  return marked;
}

void redo_precisely(Problem& problem, std::span<float> map) {
  if (std::ranges::find(map, redo_mark) == map.end()) return;
  problem.build_pyramid();
  const Points& points = problem.points();
  for_rows(points, [&](int first_row, int end_row) {
    using PrecisePool = Pool<double, 1, 1>;
    PrecisePool pool;
    for (int voxel = first_row * points.size[0]; voxel < end_row * points.size[0]; ++voxel) {
      if (map[voxel] != redo_mark) continue;
      const int row = voxel / points.size[0];
      place(points, voxel % points.size[0], row % points.size[1], row / points.size[1], points.dose[voxel],
            pool.points[0]);
      PoolSearch<OneLane<double, std::int64_t>, PrecisePool>(problem.precise_field(), pool).run(1);
      map[voxel] = outcome(problem.precise_field(), pool.points[0]);
    }
  });
}

}  // namespace epidwatch::search
