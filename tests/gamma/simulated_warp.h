#pragma once

#include "gamma/search/back_ends.h"

namespace epidwatch {

/// A back end that runs the GPU's pyramid and search kernels on this thread, with a coroutine for each lane.
search::Marks search_on_simulated_warp(search::Problem& problem, std::span<float> map);

}  // namespace epidwatch
