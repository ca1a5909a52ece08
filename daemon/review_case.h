#pragma once

#include "daemon/course/match.h"
#include "storage/database.h"

namespace epidwatch {

/// Matches an object's case afresh, and brings what is stored of it up to date: holds, jobs, fractions, results and
/// alerts, and its next turn on the agenda. If nothing has changed, nothing is added.
void review_case(Transaction& transaction, ObjectId object, const Rules& rules, Time now);

}  // namespace epidwatch
