#include "daemon/pipeline.h"

#include <fmt/core.h>

#include "config/beam_model_file.h"
#include "daemon/alerts/compose.h"
#include "daemon/alerts/status.h"
#include "daemon/review_case.h"
#include "model/digest.h"
#include "model/log.h"
#include "model/text.h"
#include "storage/holds.h"
#include "storage/jobs.h"
#include "storage/objects.h"
#include "storage/outbox.h"
#include "volume/error.h"

namespace epidwatch {
namespace {

using namespace std::chrono_literals;

constexpr auto settle = 2000ms, reading_burst = 200ms;
constexpr auto between_fault_alerts = 1h, case_retry = 1h;
/// A job's last attempt runs on the CPU.
constexpr int attempts_allowed = 3, objects_at_once = 256;

std::optional<Time> earlier(std::optional<Time> a, std::optional<Time> b) {
  return a && b ? std::min(a, b) : a ? a : b;
}

void record_transit(Transaction& transaction, const Comparison& comparison, const Outcome& outcome) {
  if (!comparison.imaging || !outcome.failure.empty()) return;
  for (const ImagedBeam& beam : comparison.imaging->beams) {
    set_transit(transaction, beam.images, outcome.in_air ? Transit::in_air : Transit::through_patient);
  }
}

}  // namespace

Rules make_rules(const Config& config) {
  Rules rules{.protocols = config.protocols, .wait = config.wait, .settle = settle};
  for (const std::filesystem::path& file : config.models) {
    BeamModel model = load_beam_model(file);
    const Beam beam{.machine = model.machine,
                    .radiation = "PHOTON",
                    .energy_mv = model.energy_mv,
                    .fluence_mode = model.fluence_mode};
    for (const CommissionedModel& other : rules.models) {
      if (commissioned_for(other.model, beam)) {
        refuse("{} and {} are models of the same machine and energy; list only one", other.source.file, file.string());
      }
    }
    rules.models.push_back({{std::filesystem::absolute(file), digest_of(file_bytes(file))}, std::move(model)});
  }
  return rules;
}

std::vector<std::string> worker_arguments(const Config& config, bool resident) {
  return {"worker",
          "--device",
          std::string(device_name(config.device)),
          "--threads",
          std::to_string(config.threads),
          resident ? "--resident=true" : "--resident=false"};
}

IndexStage::IndexStage(Database& database, const Rules& rules, const std::filesystem::path& folder,
                       std::function<bool()> keep_going)
    : database_(database), rules_(rules), worker_(folder, {"worker"}, std::move(keep_going)) {}

bool IndexStage::read_objects() {
  const auto unread =
      database_.look([](Transaction& transaction) { return unread_objects(transaction, objects_at_once); });
  if (unread.empty()) return false;
  std::vector<std::pair<ObjectId, std::optional<Facts>>> read;
  const auto enough = std::chrono::steady_clock::now() + reading_burst;
  for (const UnreadObject& object : unread) {
    try {
      read.emplace_back(object.id, worker_.describe(object.file));
    } catch (const WorkerFault& fault) {
      log_error(fmt::format("reading object {}: {}", object.id, fault.what()));
      const Facts refused{
          .refusal = fmt::format("{} attempts to read it ended in a fault: {}", attempts_allowed, fault.what())};
      read.emplace_back(object.id, object.attempts + 1 < attempts_allowed ? std::nullopt : std::optional(refused));
    }
    if (std::chrono::steady_clock::now() > enough) break;
  }
  return database_.change([&](Transaction& transaction) {
    for (const auto& [id, facts] : read)
      facts ? set_facts(transaction, id, *facts) : count_failed_reading(transaction, id);
    return !unread_objects(transaction, 1).empty();
  });
}

std::optional<Time> IndexStage::review() {
  if (const auto item = database_.look(first_on_agenda); item && item->due <= now()) {
    try {
      database_.change([&](Transaction& transaction) { review_case(transaction, item->object, rules_, now()); });
    } catch (const std::logic_error& fault) {
      // A defect that one case brings out must not stop the others, or go unseen.
      database_.change([&](Transaction& transaction) {
        clear_agenda(transaction, {item->object});
        add_to_agenda(transaction, item->object, now() + case_retry);
        add_alert(transaction,
                  fault_alert("a patient's data cannot be matched",
                              fmt::format("Matching object {} failed: {}.", item->object, fault.what())),
                  now());
      });
    }
  }
  if (const auto due = database_.look(next_hold_alert); due && *due <= now()) {
    database_.change([](Transaction& transaction) {
      const std::vector<HeldObject> batch = take_due_holds(transaction, now());
      if (batch.empty()) return;
      const Alert alert = held_alert(batch);
      add_alert(transaction, alert, now());
      log_info(fmt::format("{}: {}", alert.subject, batch.front().hold.cause));
    });
  }
  const auto item = database_.look(first_on_agenda);
  return earlier(item ? std::optional(item->due) : std::nullopt, database_.look(next_hold_alert));
}

ComputeStage::ComputeStage(Database& database, const Rules& rules, const Config& config,
                           const std::filesystem::path& folder, bool resident, std::function<bool()> keep_going)
    : database_(database), rules_(rules), worker_(folder, worker_arguments(config, resident), std::move(keep_going)) {}

std::optional<Time> ComputeStage::step() {
  const std::optional<Job> job = database_.look(first_job);
  if (!job) return {};
  if (job->due > now()) return job->due;

  const bool last_attempt = job->attempts + 1 >= attempts_allowed;
  Outcome outcome;
  try {
    outcome = worker_.compare({job->key, job->comparison}, last_attempt);
    if (last_attempt) outcome.notes.emplace_back("it was computed on the CPU, after two attempts had ended in a fault");
  } catch (const WorkerFault& fault) {
    log_error(fmt::format("attempt {} at a comparison: {}", job->attempts + 1, fault.what()));
    if (!last_attempt) {
      const bool tell = job->attempts > 0 && now() - last_fault_alert_ > between_fault_alerts;
      database_.change([&](Transaction& transaction) {
        retry_job(transaction, job->key, now());
        if (!tell) return;
        add_alert(transaction,
                  fault_alert("computations are failing",
                              fmt::format("A comparison failed twice, and is now run on the CPU: {}.", fault.what())),
                  now());
      });
      if (tell) last_fault_alert_ = now();
      return now();
    }
    outcome.failure = fmt::format("{} attempts to compute it ended in a fault: {}", attempts_allowed, fault.what());
  }
  database_.change([&](Transaction& transaction) {
    record_transit(transaction, job->comparison, outcome);
    note_compute_device(transaction, outcome.device, last_attempt);
    finish_job(transaction, *job, outcome);
    review_case(transaction, job->object, rules_, now());
  });
  return now();
}

}  // namespace epidwatch
