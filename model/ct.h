#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/identity.h"
#include "volume/volume.h"

namespace epidwatch {

struct CtSlice {
  Identity identity;
  std::string patient_position;
  std::string scanner;  ///< StationName, else the model's name. It chooses the density table.
  Volume hu;            ///< One plane. NaN outside the scanner's field of view, where the file marks it.
};

struct CtHole {
  double from_mm = 0, to_mm = 0, usual_gap_mm = 0;
};

/// Where slices are missing among ascending positions. A scan may change its spacing for a stretch, so a wide gap is a
/// hole only if it is not one of three in a row. Slices at one place count once.
std::optional<CtHole> first_hole(std::vector<double> positions_mm);

/// The slices of one series, in any order, as one volume. Throws InputError for duplicates, mixed series or geometry,
/// the shear of a tilted gantry, and a gap where slices are missing. A spacing that changes along the scan is kept.
Volume stack_ct(std::vector<CtSlice> slices);

struct RegisteredFrame {
  std::string frame_uid;
  RigidTransform to_registration;  ///< From that frame to the registration's own.
};

/// A rigid Spatial Registration.
struct Registration {
  Identity identity;
  std::vector<RegisteredFrame> frames;
};

}  // namespace epidwatch
