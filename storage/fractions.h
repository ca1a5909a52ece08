#pragma once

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
  std::string digest;   ///< Of its current result.
  bool sealed = false;  ///< Retention has removed its files, and its result is final.
  std::string job;      ///< Of its current result.
};

/// Those that hold any of `objects`, or did when they were withdrawn.
std::vector<KnownFraction> fractions_of(Transaction& transaction, const std::vector<ObjectId>& objects);

/// Without an id it makes a new fraction, which must get a result in the same transaction.
FractionId save_fraction(Transaction& transaction, std::optional<FractionId> id, const FractionHeader& header,
                         const std::vector<ObjectId>& members);
/// One that failed stays open until it is signed off.
void withdraw_fraction(Transaction& transaction, FractionId id);
/// Returns whether the fraction is now open. It opens when its verdict alerts, and closes by itself only if it never
/// was `warn` or `fail`. Once it is signed off, only new data or a worse verdict open it again.
bool add_result(Transaction& transaction, FractionId id, const Result& result, Time made);

std::string result_digest(const Result& result);

void note_machine_data(Transaction& transaction, const std::string& machine, Time received);
/// One of the objects that a fraction holds.
std::optional<ObjectId> member_of(Transaction& transaction, FractionId id);

}  // namespace epidwatch
