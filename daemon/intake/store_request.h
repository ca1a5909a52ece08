#pragma once

#include <dcmtk/dcmnet/dimse.h>

#include "daemon/intake/intake.h"

namespace epidwatch {

/// Streams a C-STORE's data set into the store, unparsed, and answers success only once it is committed. A bad
/// condition means that the association cannot go on.
OFCondition answer_store_request(T_ASC_Association& association, T_ASC_PresentationContextID context,
                                 const T_DIMSE_C_StoreRQ& request, const Source& source, const Intake& intake,
                                 int idle_seconds);

}  // namespace epidwatch
