#pragma once

#include "volume/device.h"

namespace epidwatch {

/// The life of a worker process: it answers requests until its parent goes.
void answer_requests(Device device);

}  // namespace epidwatch
