#include "storage/objects.h"

#include <fmt/core.h>

#include "model/serial.h"
#include "storage/jobs.h"
#include "storage/keeping.h"
#include "storage/sql.h"

namespace epidwatch {
namespace {

constexpr std::string_view object_columns = "id, file, source, received, facts, in_air, assignment, dismissal";

StoredObject object_in(const Query& row) {
  StoredObject object{.id = row.number(0),
                      .file = row.text(1),
                      .source = from_json_text<Source>(row.text(2)),
                      .received = row.time(3),
                      .facts = from_json_text<Facts>(row.text(4)),
                      .dismissal = row.text(7)};
  if (!row.is_null(5)) object.transit = row.number(5) ? Transit::in_air : Transit::through_patient;
  if (!row.is_null(6)) object.assignment = from_json_text<Assignment>(row.text(6));
  return object;
}

std::vector<StoredObject> objects_in(Query&& rows) {
  std::vector<StoredObject> objects;
  while (rows.next()) objects.push_back(object_in(rows));
  return objects;
}

void link(Transaction& transaction, const StoredObject& object) {
  for (const std::string& key : link_keys(object)) {
    execute(transaction, "INSERT OR IGNORE INTO links VALUES (?, ?)", key, object.id);
  }
  add_to_agenda(transaction, object.id, now());
}

void forget_reading(Transaction& transaction, ObjectId id) {
  for (const char* table : {"links", "holds", "agenda"})
    execute(transaction, fmt::format("DELETE FROM {} WHERE object = ?", table), id);
  execute(transaction, "UPDATE objects SET facts = NULL, attempts = 0, dismissal = '' WHERE id = ?", id);
}

}  // namespace

ObjectId add_object(Transaction& transaction, const std::string& file, const Source& source, const std::string& origin,
                    Time received) {
  const std::string source_text = to_json_text(source);
  ObjectId known = 0;
  bool was_set_aside = false, was_stowed = false;
  for (Query same(transaction, "SELECT id, source, attempts >= ?, form FROM objects WHERE file = ?", reading_attempts,
                  file);
       same.next();) {
    was_stowed = was_stowed || same.number(3) != 0;
    if (same.text(1) != source_text) continue;
    known = same.number(0);
    was_set_aside = same.number(2) != 0;
  }
  if (was_stowed) set_form(transaction, file, FileForm::plain);
  hasten_revisits_that_need(transaction, file);
  if (was_set_aside) forget_reading(transaction, known);
  if (known != 0) return known;
  execute(transaction, "INSERT INTO objects (file, source, origin, received) VALUES (?, ?, ?, ?)", file, source_text,
          origin, received);
  return transaction.connection().sqlite.getLastInsertRowid();
}

std::vector<UnreadObject> unread_objects(Transaction& transaction, int most) {
  std::vector<UnreadObject> objects;
  Query query(transaction, "SELECT id, file, attempts FROM objects WHERE facts IS NULL ORDER BY attempts, id LIMIT ?",
              most);
  while (query.next()) objects.push_back({query.number(0), query.text(1), int(query.number(2))});
  return objects;
}

void count_failed_reading(Transaction& transaction, ObjectId id) {
  execute(transaction, "UPDATE objects SET attempts = attempts + 1 WHERE id = ?", id);
}

void set_facts(Transaction& transaction, ObjectId id, const Facts& facts) {
  execute(transaction, "UPDATE objects SET facts = ? WHERE id = ?", to_json_text(facts), id);
  link(transaction, {.id = id, .facts = facts});
}

std::optional<StoredObject> load_object(Transaction& transaction, ObjectId id) {
  Query query(transaction, fmt::format("SELECT {} FROM objects WHERE id = ? AND facts IS NOT NULL", object_columns),
              id);
  return query.next() ? std::optional(object_in(query)) : std::nullopt;
}

std::vector<ObjectId> case_of(Transaction& transaction, ObjectId id) {
  return query_numbers(transaction, R"(
      WITH RECURSIVE reached(key) AS (
        SELECT key FROM links WHERE object = ?
        UNION SELECT other.key FROM reached CROSS JOIN links USING (key) CROSS JOIN links AS other USING (object))
      SELECT DISTINCT object FROM reached CROSS JOIN links USING (key) ORDER BY object)",
                       id);
}

std::vector<StoredObject> load_case(Transaction& transaction, ObjectId id) {
  return objects_in(
      {transaction,
       fmt::format("SELECT {} FROM objects WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id", object_columns),
       case_of(transaction, id)});
}

std::vector<std::string> ct_files_of(Transaction& transaction, const std::string& structure_set_file) {
  std::vector<std::string> files;
  Query query(transaction, R"(
      SELECT min(slice.file) AS name FROM objects AS drawn
      CROSS JOIN links ON key = 'uid ' || (drawn.facts ->> '$.structure_set.ct_series_uid')
      CROSS JOIN objects AS slice ON slice.id = links.object
      WHERE drawn.file = ? AND slice.facts ->> '$.ct' IS NOT NULL AND slice.id NOT IN (SELECT object FROM holds)
        AND slice.facts ->> '$.identity.patient_id' IN ('', drawn.facts ->> '$.identity.patient_id')
      GROUP BY slice.facts ->> '$.digest' ORDER BY name)",
              structure_set_file);
  while (query.next()) files.push_back(query.text(0));
  return files;
}

std::vector<StoredObject> linked_plans(Transaction& transaction, const std::string& key) {
  return objects_in(
      {transaction,
       fmt::format(
           "SELECT {} FROM links CROSS JOIN objects ON id = object WHERE key = ? AND facts ->> '$.plan' IS NOT NULL",
           object_columns),
       key});
}

void set_transit(Transaction& transaction, const std::vector<std::string>& files, Transit transit) {
  for (const std::string& file : files) {
    execute(transaction, "UPDATE objects SET in_air = ? WHERE file = ?", transit == Transit::in_air, file);
  }
}

void dismiss_object(Transaction& transaction, ObjectId id, const std::string& why) {
  execute(transaction, "UPDATE objects SET dismissal = ? WHERE id = ?", why, id);
  add_to_agenda(transaction, id, now());
}

void assign_object(Transaction& transaction, ObjectId id, const Assignment& assignment) {
  execute(transaction, "UPDATE objects SET assignment = ? WHERE id = ?", to_json_text(assignment), id);
  link(transaction, load_object(transaction, id).value());
}

void add_to_agenda(Transaction& transaction, ObjectId id, Time due) {
  execute(transaction, "INSERT INTO agenda VALUES (?, ?) ON CONFLICT DO UPDATE SET due = min(due, excluded.due)", id,
          due);
}

void add_to_agenda_if_received_since(Transaction& transaction, Time since) {
  execute(transaction, R"(
      INSERT OR REPLACE INTO agenda SELECT id, ? FROM objects
      WHERE form IN (0, 1) AND received >= ? AND id IN (SELECT object FROM members WHERE object = id))",
          now(), since);
}

void clear_agenda(Transaction& transaction, const std::vector<ObjectId>& ids) {
  execute(transaction, "DELETE FROM agenda WHERE object IN (SELECT value FROM json_each(?))", ids);
}

std::optional<AgendaItem> first_on_agenda(Transaction& transaction) {
  Query query(transaction, "SELECT object, due FROM agenda ORDER BY due LIMIT 1");
  return query.next() ? std::optional(AgendaItem{query.number(0), query.time(1)}) : std::nullopt;
}

}  // namespace epidwatch
