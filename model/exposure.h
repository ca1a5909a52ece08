#pragma once

#include <optional>
#include <span>

#include "model/portal_image.h"

namespace epidwatch {

inline constexpr double meterset_weight_tolerance = 0.002;
/// Images of an arc that lie further apart are no cine frames, but its parts between interruptions.
inline constexpr double widest_cine_deg = 15;

bool has_weights(const Exposure& frame);

/// Weights are in the plan's own unit, which is known to be the whole beam only where none is above 1.
bool has_unit_weights(const Exposure& frame);

/// The sum of the frames' MU, if each states them. 0 in all means none.
std::optional<double> stated_mu(std::span<const Exposure> frames);

/// The part of a beam that its frames' headers confirm, by MU or else by weights: 1 is whole, 2 is given twice.
std::optional<double> confirmed_part(std::span<const Exposure> frames, double planned_mu);

}  // namespace epidwatch
