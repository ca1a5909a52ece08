#include "storage/erasure.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "model/alert.h"
#include "model/serial.h"
#include "storage/keeping.h"
#include "storage/object_files.h"
#include "storage/objects.h"
#include "storage/sql.h"
#include "storage/staff.h"
#include "volume/error.h"

namespace epidwatch {
namespace {

namespace fs = std::filesystem;

constexpr const char* unfinished = "erasure unfinished";

void add_case(Transaction& transaction, const std::vector<StoredObject>& objects, PatientData& data) {
  const bool has_others = std::ranges::any_of(objects, [&](const StoredObject& object) {
    return !object.facts.identity.patient_id.empty() && object.facts.identity.patient_id != data.patient_id;
  });
  for (const StoredObject& object : objects) {
    const Identity& identity = object.facts.identity;
    const std::vector<std::string> treated = query_texts(transaction, R"(
        SELECT DISTINCT patient_id FROM members CROSS JOIN fractions ON id = fraction
        WHERE object = ? AND patient_id != '' AND NOT withdrawn)",
                                                         object.id);
    const bool in_own_fraction = std::ranges::count(treated, data.patient_id) > 0;
    const bool is_own = identity.patient_id.empty()
                            ? in_own_fraction || !has_others
                            : identity.patient_id == data.patient_id && (in_own_fraction || treated.empty());
    (is_own ? data.objects : data.linked).push_back(object.id);
    if (is_own && data.patient_name.empty()) data.patient_name = identity.patient_name;
  }
}

void remove_alerts(Transaction& transaction, const std::vector<std::int64_t>& alerts) {
  execute(transaction, "DELETE FROM outbox WHERE alert IN (SELECT value FROM json_each(?))", alerts);
  execute(transaction, "DELETE FROM alerts WHERE id IN (SELECT value FROM json_each(?))", alerts);
}

/// A daily summary lists skipped fractions by patient.
void strike_from_summaries(Transaction& transaction, const std::string& patient_id) {
  const std::string mention = fmt::format("patient {},", patient_id);
  std::map<std::int64_t, Alert> changed;
  for (Query query(transaction, "SELECT id, alert FROM alerts WHERE topic = 'summary'"); query.next();) {
    auto alert = from_json_text<Alert>(query.text(1));
    std::size_t struck = 0;
    for (AlertSection& section : alert.sections) {
      struck += std::erase_if(section.items,
                              [&](const std::string& item) { return item.find(mention) != std::string::npos; });
    }
    if (struck > 0) changed[query.number(0)] = std::move(alert);
  }
  for (const auto& [id, alert] : changed)
    execute(transaction, "UPDATE alerts SET alert = ? WHERE id = ?", to_json_text(alert), id);
}

/// Why a linked object is held can name the patient. It is matched again, and alerts anew if it is still held.
void release_linked(Transaction& transaction, const PatientData& data) {
  execute(transaction, R"(
      UPDATE holds SET cause = 'it was in conflict with data that have since been erased', rival = NULL, alerted = 0
      WHERE object IN (SELECT value FROM json_each(?))
        AND (instr(cause, ?) OR rival IN (SELECT value FROM json_each(?))))",
          data.linked, data.patient_id, data.objects);
  remove_alerts(
      transaction,
      query_numbers(transaction,
                    "SELECT id FROM alerts WHERE object IN (SELECT value FROM json_each(?)) AND instr(alert, ?)",
                    data.linked, data.patient_id));
  for (const ObjectId object : data.linked) add_to_agenda(transaction, object, now());
}

void remove_rows(Transaction& transaction, const PatientData& data) {
  const auto remove = [&](const char* table, const char* column, const std::vector<std::int64_t>& ids) {
    execute(transaction, fmt::format("DELETE FROM {} WHERE {} IN (SELECT value FROM json_each(?))", table, column),
            ids);
  };
  release_linked(transaction, data);
  strike_from_summaries(transaction, data.patient_id);
  remove_alerts(transaction, query_numbers(transaction, R"(
      SELECT id FROM alerts
      WHERE fraction IN (SELECT value FROM json_each(?)) OR object IN (SELECT value FROM json_each(?)))",
                                           data.fractions, data.objects));
  // A fraction can have its first object, which its jobs are filed under, from among the linked ones.
  execute(transaction, R"(
      DELETE FROM jobs WHERE object IN (SELECT object FROM members WHERE fraction IN (SELECT value FROM json_each(?)))
        AND key IN (SELECT result ->> '$.job' FROM results WHERE fraction IN (SELECT value FROM json_each(?1))))",
          data.fractions);
  execute(transaction, "INSERT INTO erased_fractions SELECT value FROM json_each(?)", data.fractions);
  for (const char* table : {"sign_offs", "results", "members", "sealed_fractions", "erased_fractions"})
    remove(table, "fraction", data.fractions);
  remove("fractions", "id", data.fractions);
  for (const char* table : {"links", "agenda", "holds", "jobs", "members"}) remove(table, "object", data.objects);
  remove("objects", "id", data.objects);
  execute(transaction, "DELETE FROM patients WHERE id = ?", data.patient_id);
}

/// Also takes what a crash has left outside the index, since nobody knows whose that is.
void remove_unwanted_files(Database& database, const fs::path& folder) {
  const auto is_unwanted = [&](const std::string& file) {
    return !database.look([&](Transaction& transaction) { return is_wanted(transaction, file); });
  };
  std::vector<std::string> files = files_below(folder, "objects");
  std::erase_if(files, std::not_fn(is_unwanted));  // The slow part, before workers and senders are made to wait.
  const Descriptor owned = own_files(folder);
  std::ranges::copy(files_below(folder, "views"), std::back_inserter(files));
  std::erase_if(files, std::not_fn(is_unwanted));
  std::ranges::copy(files_below(folder, "cache"), std::back_inserter(files));
  std::set<fs::path> folders;
  for (const std::string& file : files) {
    fs::remove(folder / file);
    if (file.starts_with("objects/")) fs::remove(folder / compressed_name(file));
    folders.insert((folder / file).parent_path());
  }
  for (const fs::path& changed : folders) sync_path(changed);
}

}  // namespace

PatientData find_patient_data(Transaction& transaction, const std::string& patient_id) {
  PatientData data{.patient_id = patient_id};
  const auto bearers =
      query_numbers(transaction, "SELECT object FROM links WHERE key = ? LIMIT 1", patient_key(patient_id));
  if (!bearers.empty()) add_case(transaction, load_case(transaction, bearers.front()), data);
  // A fraction with no ID, or one that was withdrawn, goes with its objects.
  data.fractions = query_numbers(transaction, R"(
      WITH own AS (SELECT value FROM json_each(?2))
      SELECT id FROM fractions WHERE patient_id = ?1
      UNION SELECT fraction FROM members AS one WHERE object IN own
        AND NOT EXISTS (SELECT 1 FROM members WHERE fraction = one.fraction AND object NOT IN own)
        AND (SELECT patient_id FROM fractions WHERE id = fraction) = '')",
                                 patient_id, data.objects);
  return data;
}

PatientData erase_patient(Database& database, const fs::path& folder, const std::string& patient_id, const Actor& actor,
                          const std::string& reason) {
  PatientData erased = database.change([&](Transaction& transaction) {
    if (!unread_objects(transaction, 1).empty())
      refuse("some objects are still unread, and could be this patient's; let the daemon read them, and try again");
    PatientData data = find_patient_data(transaction, patient_id);
    remove_rows(transaction, data);
    add_audit_entry(transaction, {now(), actor, "erased a patient", patient_id,
                                  fmt::format("{} and {}: {}", counted(data.objects.size(), "object"),
                                              counted(data.fractions.size(), "fraction"), reason)});
    exchange_setting(transaction, unfinished, "yes");
    return data;
  });
  finish_erasure(database, folder);
  return erased;
}

bool finish_erasure(Database& database, const fs::path& folder) {
  if (database.look([](Transaction& transaction) { return setting(transaction, unfinished); }).empty()) return false;
  remove_unwanted_files(database, folder);
  database.rewrite(folder);
  database.change([](Transaction& transaction) { exchange_setting(transaction, unfinished, ""); });
  return true;
}

}  // namespace epidwatch
