#pragma once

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
