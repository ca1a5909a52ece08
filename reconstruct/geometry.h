#pragma once

#include <array>
#include <string_view>

#include "volume/vec3.h"

namespace epidwatch {

std::array<double, 2> cos_sin(double angle_deg);

/// Where a beam is. Its coordinates are the gantry's X and Y and the distance z from the source along the axis.
struct BeamGeometry {
  RigidTransform to_patient;
  double sad_mm = 1000;

  /// A point in the patient as the source sees it: x and y projected to the isocentre plane, and z.
  Vec3 project(Vec3 position_mm) const {
    const Vec3 p = to_patient.unrotate(position_mm - to_patient.shift_mm);
    const double scale = sad_mm / p.z;
    return {p.x * scale, p.y * scale, p.z};
  }
};

/// Angles follow IEC 61217. Throws InputError for a patient position other than the eight lying ones.
BeamGeometry beam_geometry(std::string_view patient_position, Vec3 isocentre_mm, double gantry_deg, double couch_deg,
                           double sad_mm);

}  // namespace epidwatch
