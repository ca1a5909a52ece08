#pragma once

// The baseline: the usual search, which samples the dose at offsets DTA/10 apart, nearest first, and stops once the
// distance alone exceeds the best gamma (Wendling et al., Med. Phys. 2007). It needs an evenly spaced dose.

#include <span>
#include <vector>

#include "gamma/search/problem.h"

namespace epidwatch::bench {

/// Shifts in voxels and their squared lengths in DTA, in ascending order. The count is a multiple of 8.
struct Offsets {
  std::vector<float> shift[3], distance_squared;
};

Offsets sorted_offsets(const search::Field<float>& field);

/// Searches every `stride`th row of the reference, on one thread, in the same vector instructions as the exact search.
void sample_on_cpu(const search::Problem& problem, const Offsets& offsets, int stride, std::span<float> map);

/// A thread for each voxel and the texture units' interpolation (Persoon et al., Med. Phys. 2011). Returns the
/// kernel's least time in seconds. In a CUDA build only.
double sample_on_gpu(const search::Problem& problem, const Offsets& offsets, std::span<float> map);

}  // namespace epidwatch::bench
