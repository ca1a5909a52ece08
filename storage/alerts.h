#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/alert.h"
#include "storage/database.h"

namespace epidwatch {

struct StoredAlert {
  std::int64_t id = 0;
  Time made;
  Alert alert;
};

std::vector<Verdict> alerted_verdicts(Transaction& transaction, FractionId fraction, bool since_sign_off = false);

/// Those that have no rows in the outbox yet, the oldest first.
std::vector<StoredAlert> unaddressed_alerts(Transaction& transaction);
void mark_addressed(Transaction& transaction, std::int64_t alert, Time now);

/// Whether, since `since`, an earlier alert told of the same symptom in another patient who was treated on the same
/// machine on the same day.
bool repeats_machine_fault(Transaction& transaction, const StoredAlert& alert, Time since);

/// Alerts addressed before `before` that nobody has seen to. Each is given only once.
std::vector<StoredAlert> take_unanswered_alerts(Transaction& transaction, Time before);
void acknowledge_alerts(Transaction& transaction, FractionId fraction, const std::string& user);
/// Who acknowledged the fraction's latest alert: nothing if it has none, and an empty name if nobody has.
std::optional<std::string> acknowledged_by(Transaction& transaction, FractionId fraction);

}  // namespace epidwatch
