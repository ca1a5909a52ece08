#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/comparison.h"
#include "model/facts.h"
#include "storage/database.h"

namespace epidwatch {

struct Job {
  std::string key;
  ObjectId object = 0;  ///< One of its case.
  Comparison comparison;
  Time due;
  int attempts = 0;  ///< Those that ended in a fault.
};

/// Makes `wanted` the unfinished jobs of a case's `objects`. A job that is already queued keeps its attempts.
void replace_jobs(Transaction& transaction, const std::vector<ObjectId>& objects, const std::vector<Job>& wanted);
/// The unfinished job that is due first.
std::optional<Job> first_job(Transaction& transaction);
void retry_job(Transaction& transaction, const std::string& key, Time due);
void finish_job(Transaction& transaction, const Job& job, Outcome outcome);

std::optional<Comparison> comparison_of(Transaction& transaction, const std::string& key);
/// Without DVH curves, which matching has no use for.
std::optional<Outcome> outcome_of(Transaction& transaction, const std::string& key);
std::optional<Measurement> measurement_of(Transaction& transaction, const std::string& key);

}  // namespace epidwatch
