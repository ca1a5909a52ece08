#include "storage/fractions.h"

#include "model/digest.h"
#include "model/serial.h"
#include "storage/sql.h"

namespace epidwatch {

std::vector<KnownFraction> fractions_of(Transaction& transaction, const std::vector<ObjectId>& objects) {
  std::vector<KnownFraction> known;
  Query query(transaction, R"(
      SELECT id, number, verdict, digest, id IN sealed_fractions
      FROM fractions JOIN results ON fraction = id AND results.version = fractions.version
      WHERE id IN (SELECT fraction FROM members WHERE object IN (SELECT value FROM json_each(?))) ORDER BY id)",
              objects);
  while (query.next()) {
    KnownFraction fraction{query.number(0), int(query.number(1)), {}, query.named<Verdict>(2, verdict_names),
                           query.text(3),   query.number(4) != 0};
    Query members(transaction, "SELECT object FROM members WHERE fraction = ? ORDER BY object", fraction.id);
    while (members.next()) fraction.members.push_back(members.number(0));
    known.push_back(std::move(fraction));
  }
  return known;
}

FractionId save_fraction(Transaction& transaction, std::optional<FractionId> id, const FractionHeader& header,
                         const std::vector<ObjectId>& members) {
  execute(transaction, R"(
      INSERT INTO fractions (id, patient_id, plan_uid, plan_label, course_uid, machine, fraction_group, treated, number,
                             number_inferred, fractions_planned, measure_first, measure_every)
      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
      ON CONFLICT DO UPDATE SET
        (patient_id, plan_uid, plan_label, course_uid, machine, fraction_group, treated, number, number_inferred,
         fractions_planned, measure_first, measure_every, withdrawn) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, 0),
        open = open OR (withdrawn AND severity IN (0, 1, 2, 4))
      WHERE (patient_id, plan_uid, plan_label, course_uid, machine, fraction_group, treated, number, number_inferred,
             fractions_planned, measure_first, measure_every, withdrawn) IS NOT (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, 0))",
          id, header.patient_id, header.plan_uid, header.plan_label, header.course_uid, header.machine, header.group,
          header.time, header.number, header.number_inferred, header.fractions_planned, header.schedule.first,
          header.schedule.every);
  if (!id) id = transaction.connection().sqlite.getLastInsertRowid();
  execute(transaction, "DELETE FROM members WHERE fraction = ? AND object NOT IN (SELECT value FROM json_each(?))", id,
          members);
  execute(transaction, "INSERT OR IGNORE INTO members SELECT value, ? FROM json_each(?)", id, members);
  execute(transaction,
          "INSERT INTO patients VALUES (?1, ?2) ON CONFLICT DO UPDATE SET name = ?2 WHERE ?2 NOT IN ('', name)",
          header.patient_id, header.patient_name);
  return *id;
}

void withdraw_fraction(Transaction& transaction, FractionId id) {
  execute(transaction, "UPDATE fractions SET withdrawn = 1, open = 0 WHERE id = ? AND NOT withdrawn", id);
}

void add_result(Transaction& transaction, FractionId id, const Result& result, Time made) {
  execute(transaction, R"(
      UPDATE fractions SET version = version + 1, severity = ?2, target_diff = ?3,
        open = ?4 OR EXISTS (SELECT 1 FROM results WHERE fraction = ?1 AND verdict = 'fail')
                  OR EXISTS (SELECT 1 FROM sign_offs WHERE fraction = ?1)
      WHERE id = ?1)",
          id, int(result.verdict), result.target_diff_percent, alerts(result.verdict));
  Result brief = result;
  const std::vector<Input> inputs = std::exchange(brief.inputs, {});
  execute(transaction, "INSERT INTO results SELECT id, version, ?, ?, ?, ?, ? FROM fractions WHERE id = ?", made,
          name_of(result.verdict), result_digest(result), to_json_text(brief), to_json_text(inputs), id);
}

std::string result_digest(const Result& result) { return digest_of(to_json_text(result)); }

void note_machine_data(Transaction& transaction, const std::string& machine, Time received) {
  if (machine.empty()) return;
  execute(transaction,
          "INSERT INTO machines VALUES (?1, ?2) ON CONFLICT DO UPDATE SET last_data = ?2 WHERE last_data < ?2", machine,
          received);
}

std::optional<ObjectId> member_of(Transaction& transaction, FractionId id) {
  Query query(transaction, "SELECT object FROM members WHERE fraction = ?", id);
  return query.next() ? std::optional(query.number(0)) : std::nullopt;
}

}  // namespace epidwatch
