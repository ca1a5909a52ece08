#pragma once

#include "daemon/worker/compare.h"
#include "model/view.h"

namespace epidwatch {

/// Writes the file that an errand asks for. Throws if it cannot.
void run_errand(const Errand& errand, Comparer& comparer);

}  // namespace epidwatch
