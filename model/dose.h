#pragma once

#include <string>
#include <vector>

#include "model/identity.h"
#include "volume/volume.h"

namespace epidwatch {

/// What an RT Dose says that it covers.
struct DoseScope {
  std::string summation_type;  ///< DoseSummationType as written.
  std::string dose_type;       ///< PHYSICAL, EFFECTIVE or empty.
  std::vector<std::string> plan_uids, record_uids;
  std::vector<int> fraction_groups, beams;
};

struct Dose {
  Identity identity;
  DoseScope scope;
  Volume dose_gy;  ///< In the file's voxel order. Finite and not negative.
};

}  // namespace epidwatch
