#include "daemon/worker/from_images.h"

#include "volume/error.h"

namespace epidwatch {

Outcome compare_images(const Imaging&, const Reference&, const Grid&, Device) {
  refuse("this version cannot reconstruct dose from portal images");
}

}  // namespace epidwatch
