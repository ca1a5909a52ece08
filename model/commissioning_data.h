#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "model/beam_model.h"

namespace epidwatch {

/// A square field of the jaws at gantry 0, through a slab of water that is centred on the isocentre.
struct SlabImage {
  std::filesystem::path file;
  double field_mm = 0;
  double slab_mm = 0;  ///< 0 for an open field.
  double mu = 0;
  std::optional<double> isocentre_gy;
};

struct Profile {
  double depth_mm = 0;
  Curve dose;  ///< By distance from the axis, in any unit.
};

/// A square field in a water tank whose surface is at the isocentre.
struct TankField {
  double field_mm = 0;
  double gy_per_mu_at_100_mm = 0;
  double in_air_output = 0;
  Curve depth_dose;                              ///< In any unit.
  std::array<std::vector<Profile>, 2> profiles;  ///< Along X and along Y.
};

/// A complete set of measurements: each field has its tank data, an open image, and an image through each slab.
struct CommissioningData {
  BeamModel stated;  ///< The settings and density tables. Nothing in it is fitted yet.
  std::vector<SlabImage> images;
  std::vector<std::filesystem::path> orientation_images;
  std::vector<TankField> fields;  ///< Ascending.
};

}  // namespace epidwatch
