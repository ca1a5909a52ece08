#pragma once

#include <span>

#include "reconstruct/commission/commission.h"
#include "reconstruct/plane.h"

// The steps of commissioning, in order. Each fits its part of the model and says how well that went.

namespace epidwatch {

struct MeasuredImage {
  const SlabImage* entry = nullptr;
  Plane signal;  ///< Per MU.
};

/// One field's measurements.
struct FieldData {
  const TankField* tank = nullptr;
  MeasuredImage open;
  std::vector<MeasuredImage> slabs;  ///< Ascending.
  Box edges;                         ///< Where the jaws really were.
};

/// The head model and the panel's glare, from the open images and the in-air output factors.
std::vector<FitCheck> fit_head(BeamModel& model, std::span<const FieldData> fields);
/// Transmission and patient scatter, from the images through slabs.
std::vector<FitCheck> fit_transit(BeamModel& model, std::span<const FieldData> fields);
/// The dose model, from the open images and the doses in water.
std::vector<FitCheck> fit_dose(BeamModel& model, std::span<const FieldData> fields);

/// The mean of a band 8 mm wide along the X (0) or Y (1) axis, at each pixel.
Curve profile_of(const Plane& plane, int axis);
/// The mean over 10 x 10 mm about the axis.
double central_value(const Plane& plane);
/// Such as "10 x 10 cm".
std::string field_name(double field_mm);

}  // namespace epidwatch
