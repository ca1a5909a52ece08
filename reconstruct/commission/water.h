#pragma once

#include <span>
#include <string>
#include <vector>

#include "reconstruct/commission/steps.h"

namespace epidwatch {

struct WaterPoint {
  Vec3 position_mm;  ///< X, Y, and the distance beyond the isocentre.
  double x = 0;      ///< Where it is plotted.
  double gy_per_mu = 0;
  double reference_gy_per_mu = 0;  ///< On the axis at its depth. Errors are parts of this.
  double slope_per_mm = 0;         ///< Along the scan, as a part of the reference.
  int series = 0;
  std::vector<double> by_cone;  ///< Set by calculate_by_cone, as is the next.
  double by_sharpening = 0;     ///< The change of the dose per mm2.
};

enum class WaterMeasurement { depth_dose, crossline, inline_profile, slab_dose };

/// The doses that one calculation gives: one field on one block of water, along one line or plane.
struct WaterCase {
  WaterMeasurement kind;
  double field_mm = 0;
  Plane fluence;  ///< Per MU, from the open image.
  double surface_mm = 0, thickness_mm = 0;
  std::vector<std::string> series;
  std::vector<WaterPoint> points;
};

/// Points beyond the panel's edge are left out, since no image shows their fluence.
std::vector<WaterCase> water_cases(const BeamModel& model, std::span<const FieldData> fields);

void calculate_by_cone(WaterCase& water, const BeamModel& model);

}  // namespace epidwatch
