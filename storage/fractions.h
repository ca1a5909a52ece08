#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/result.h"
#include "storage/database.h"

namespace epidwatch {

/// A fraction as it was last stored.
struct KnownFraction {
  FractionId id = 0;
  int number = 0;
  std::vector<ObjectId> members;  ///< Ascending.
  Verdict verdict = Verdict::waiting;
  std::string result_text;
};

/// Those that hold any of `objects`, or did when they were withdrawn.
std::vector<KnownFraction> fractions_of(Transaction& transaction, const std::vector<ObjectId>& objects);

/// Without an id it makes a new fraction, which must get a result in the same transaction.
FractionId save_fraction(Transaction& transaction, std::optional<FractionId> id, const FractionHeader& header,
                         const std::vector<ObjectId>& members);
void withdraw_fraction(Transaction& transaction, FractionId id);
void add_result(Transaction& transaction, FractionId id, const Result& result, Time made);

struct ResultFilter {
  std::optional<std::string> patient_id;
  bool history = false;  ///< Every version, withdrawn fractions included.
};

/// Visits results by patient, time of treatment and version.
void for_each_result(Transaction& transaction, const ResultFilter& filter,
                     const std::function<void(const StoredResult&)>& visit);

}  // namespace epidwatch
