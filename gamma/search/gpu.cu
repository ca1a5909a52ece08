#include <algorithm>
#include <mutex>
#include <utility>

#include "gamma/search/back_ends.h"
#include "gamma/search/pool_search.h"
#include "gamma/search/pyramid.h"
#include "volume/cuda_launch.cuh"

namespace epidwatch::search {
namespace {

constexpr unsigned whole_warp = 0xffffffff;

/// The threads of a block of one warp. All 32 make every call.
struct WarpLanes : OneLane<float, std::int32_t> {
  static constexpr int width = 32;

  __device__ static int lane() { return int(threadIdx.x); }

  /// How many of a set of lanes come before this one.
  __device__ static int rank(unsigned lanes) { return __popc(lanes & ((1U << threadIdx.x) - 1)); }

  __device__ static int load(const int* words) { return words[threadIdx.x]; }

  __device__ static void pack(int* words, Mask chosen, int value) {
    const int slot = rank(__ballot_sync(whole_warp, chosen));
    if (chosen != 0) words[slot] = value;
  }

  __device__ static int count(Mask chosen) { return __popc(__ballot_sync(whole_warp, chosen)); }

  template <class Work>
  __device__ static void in_turn(Mask chosen, int key, const Work& work) {
    const unsigned voters = __ballot_sync(whole_warp, chosen);
    if (voters == 0) return;
    const int place_in_line = rank(voters & __match_any_sync(whole_warp, key));
    const int turn = chosen != 0 ? place_in_line : -1;
    for (int now = 0; __any_sync(whole_warp, turn >= now) != 0; ++now) {
      if (turn == now) work(lane());
      __syncwarp();
    }
  }

  __device__ static void meet() { __syncwarp(); }
};

/// A warp searches the points among 8 x 8 voxels of one plane, two voxels to a thread.
constexpr int tile = 8, voxels_per_thread = tile * tile / WarpLanes::width;
static_assert(WarpPool::capacity == tile * tile);

/// `map` holds the reference dose at first, and each thread replaces its own voxels.
__global__ void __launch_bounds__(WarpLanes::width)
    search_kernel(const __grid_constant__ Field<float> field, const __grid_constant__ Points points, float* map,
                  int* marked) {
  __shared__ WarpPool pool;
  int voxel[voxels_per_thread], slot[voxels_per_thread], pooled = 0;
  for (int n = 0; n < voxels_per_thread; ++n) {
    const int in_tile = n * WarpLanes::width + WarpLanes::lane();
    const int i = int(blockIdx.x) * tile + in_tile % tile, j = int(blockIdx.y) * tile + in_tile / tile;
    const int k = int(blockIdx.z);
    voxel[n] = (k * points.size[1] + j) * points.size[0] + i;
    Point<float> point{};
    bool searched = false;
    if (i < points.size[0] && j < points.size[1]) {
      const float dose = map[voxel[n]];
      const bool evaluated = dose >= points.cutoff;
      searched = evaluated && place(points, i, j, k, dose, point);
      if (!searched) map[voxel[n]] = evaluated ? uncovered_mark : not_evaluated;
      if (evaluated && !searched) atomicOr(marked, 1);
    }
    const unsigned voters = __ballot_sync(whole_warp, searched);
    slot[n] = searched ? pooled + WarpLanes::rank(voters) : -1;
    if (searched) pool.points[slot[n]] = point;
    pooled += __popc(voters);
  }
  __syncwarp();
  PoolSearch<WarpLanes, WarpPool>(field, pool).run(pooled);
  for (int n = 0; n < voxels_per_thread; ++n) {
    if (slot[n] < 0) continue;
    const float value = outcome(field, pool.points[slot[n]]);
    map[voxel[n]] = value;
    if (is_marked(value)) atomicOr(marked, 1);
  }
}

struct FillLevel {
  Field<float> field;
  int level;
  Range* ranges;

  __device__ void operator()(std::size_t node) const { fill_node(field, level, int(node), ranges); }
};

/// One allocation, kept between searches, so that a new search can use all that the last one held.
struct Workspace {
  std::mutex in_use;
  DeviceBuffer<char> memory;
  std::size_t bytes = 0;
};

Workspace& workspace() {
  static Workspace kept;
  return kept;
}

template <class T>
T* copy_to(char* destination, const T* values, std::size_t count) {
  check_cuda(cudaMemcpy(destination, values, count * sizeof(T), cudaMemcpyHostToDevice), "to copy to the GPU");
  return reinterpret_cast<T*>(destination);
}

}  // namespace

std::size_t usable_gpu_bytes() {
  const std::lock_guard lock(workspace().in_use);
  std::size_t free_bytes = 0, total_bytes = 0;
  check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes), "to measure the free memory");
  return (free_bytes + workspace().bytes) / 10 * 9;
}

bool search_on_gpu(Problem& problem, std::span<float> map) {
  Workspace& kept = workspace();
  const std::lock_guard lock(kept.in_use);
  Field<float> field = problem.field();
  Points points = problem.points();
  const PyramidLayout& pyramid = field.pyramid;
  const std::size_t planes = field.cells[2] + 1, plane_starts = 3 * std::size_t(points.size[2]);

  std::size_t bytes = 0;
  const auto set_aside = [&](std::size_t more) { return std::exchange(bytes, bytes + (more + 255) / 256 * 256); };
  const std::size_t map_at = set_aside(map.size_bytes()), dose_at = set_aside(problem.dose_count() * sizeof(float));
  const std::size_t ranges_at = set_aside(pyramid.start[pyramid.top + 1] * sizeof(Range));
  const std::size_t planes_at = set_aside(planes * sizeof(float)), starts_at = set_aside(plane_starts * sizeof(double));
  const std::size_t marked_at = set_aside(sizeof(int));
  char* memory = kept.memory.reserve(bytes);
  kept.bytes = std::max(kept.bytes, bytes);

  auto* ranges = reinterpret_cast<Range*>(memory + ranges_at);
  field.ranges = ranges;
  field.dose = copy_to(memory + dose_at, field.dose, problem.dose_count());
  if (field.planes != nullptr) field.planes = copy_to(memory + planes_at, field.planes, planes);
  points.plane_start = copy_to(memory + starts_at, points.plane_start, plane_starts);
  float* device_map = copy_to(memory + map_at, points.dose, map.size());
  int marked = 0;
  int* device_marked = copy_to(memory + marked_at, &marked, 1);

  for (int level = 1; level <= pyramid.top; ++level) {
    cuda_for(pyramid.start[level + 1] - pyramid.start[level], FillLevel{field, level, ranges});
  }
  const dim3 tiles((points.size[0] + tile - 1) / tile, (points.size[1] + tile - 1) / tile, points.size[2]);
  search_kernel<<<tiles, WarpLanes::width>>>(field, points, device_map, device_marked);
  check_cuda(cudaGetLastError(), "to launch the gamma search");
  check_cuda(cudaMemcpy(map.data(), device_map, map.size_bytes(), cudaMemcpyDeviceToHost), "in the gamma search");
  check_cuda(cudaMemcpy(&marked, device_marked, sizeof marked, cudaMemcpyDeviceToHost), "to copy from the GPU");
  return marked != 0;
}

}  // namespace epidwatch::search
