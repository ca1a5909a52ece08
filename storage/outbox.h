#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/result.h"
#include "storage/database.h"

namespace epidwatch {

/// An alert on held data or a technical fault.
void add_alert(Transaction& transaction, const Alert& alert, Time made);
void add_alert(Transaction& transaction, const Alert& alert, Time made, FractionId fraction, Verdict verdict);
std::vector<Verdict> alerted_verdicts(Transaction& transaction, FractionId fraction);

/// Puts each alert that is not yet in the outbox there, once per recipient.
void address_alerts(Transaction& transaction, const std::vector<std::string>& recipients);

struct Letter {
  std::int64_t id = 0;
  Alert alert;
  Time made, due;
  std::string recipient;
  int attempts = 0;
};

/// The unsent letter that is due first.
std::optional<Letter> first_letter(Transaction& transaction);
void mark_sent(Transaction& transaction, std::int64_t letter, Time sent);
void mark_unsent(Transaction& transaction, std::int64_t letter, const std::string& error, Time retry);
/// Makes every unsent letter due at once.
void hasten_letters(Transaction& transaction);

}  // namespace epidwatch
