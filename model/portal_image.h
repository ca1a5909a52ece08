#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/identity.h"

namespace epidwatch {

/// When in its beam a frame was exposed. Only what the header states: nothing is defaulted.
struct Exposure {
  std::optional<double> gantry_deg, collimator_deg, couch_deg;
  std::optional<double> mu;
  std::optional<double> start_weight, end_weight;  ///< Cumulative meterset weights, in the file's units.
};

/// What an RT Image says that it shows.
struct ImageScope {
  bool measured = true;    ///< False for DRRs, predicted, fluence, simulator and kV images.
  std::string image_type;  ///< ImageType's values, joined by backslashes.
  std::string plan_uid, machine;
  std::optional<int> fraction_group, beam, fraction;  ///< 0 in the file means none.
  std::vector<Exposure> frames;                       ///< One per frame.
};

struct PortalImage {
  Identity identity;
  ImageScope scope;
  std::string manufacturer, rescale_type;
  std::optional<double> energy_mv;
  int columns = 0, rows = 0;
  std::optional<std::array<double, 2>> pixel_mm;        ///< Between columns, then between rows, at the panel.
  std::optional<std::array<double, 2>> first_pixel_mm;  ///< RTImagePosition.
  std::optional<std::array<double, 6>> orientation;     ///< RTImageOrientation.
  std::optional<std::array<double, 3>> receptor_translation_mm;
  std::optional<double> receptor_angle_deg, sid_mm, sad_mm;
  /// +1 if more radiation gives a higher value in `pixels`, -1 if a lower one. Absent if the header does not tell.
  std::optional<int> polarity;
  /// All frames, row by row, with the rescale and any vendor's factor applied.
  std::vector<float> pixels;
};

}  // namespace epidwatch
