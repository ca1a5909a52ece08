#include "storage/fractions.h"

#include <fmt/core.h>

#include "model/serial.h"
#include "storage/sql.h"

namespace epidwatch {

std::vector<KnownFraction> fractions_of(Transaction& transaction, const std::vector<ObjectId>& objects) {
  std::vector<KnownFraction> known;
  Query query(transaction, R"(
      SELECT id, number, verdict, result FROM fractions JOIN results ON fraction = id AND results.version = fractions.version
      WHERE id IN (SELECT fraction FROM members WHERE object IN (SELECT value FROM json_each(?))) ORDER BY id)",
              objects);
  while (query.next()) {
    KnownFraction fraction{
        query.number(0), int(query.number(1)), {}, query.named<Verdict>(2, verdict_names), query.text(3)};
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
                             number_inferred, fractions_planned)
      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
      ON CONFLICT DO UPDATE SET (patient_id, plan_uid, plan_label, course_uid, machine, fraction_group, treated, number,
                                 number_inferred, fractions_planned, withdrawn) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, 0))",
          id, header.patient_id, header.plan_uid, header.plan_label, header.course_uid, header.machine, header.group,
          header.time, header.number, header.number_inferred, header.fractions_planned);
  if (!id) id = transaction.connection().sqlite.getLastInsertRowid();
  execute(transaction, "DELETE FROM members WHERE fraction = ? AND object NOT IN (SELECT value FROM json_each(?))", id,
          members);
  execute(transaction, "INSERT OR IGNORE INTO members SELECT value, ? FROM json_each(?)", id, members);
  return *id;
}

void withdraw_fraction(Transaction& transaction, FractionId id) {
  execute(transaction, "UPDATE fractions SET withdrawn = 1 WHERE id = ? AND NOT withdrawn", id);
}

void add_result(Transaction& transaction, FractionId id, const Result& result, Time made) {
  execute(transaction, "UPDATE fractions SET version = version + 1 WHERE id = ?", id);
  execute(transaction, "INSERT INTO results SELECT id, version, ?, ?, ? FROM fractions WHERE id = ?", made,
          name_of(result.verdict), to_json_text(result), id);
}

void for_each_result(Transaction& transaction, const ResultFilter& filter,
                     const std::function<void(const StoredResult&)>& visit) {
  Query query(transaction,
              fmt::format(R"(
      SELECT id, patient_id, plan_uid, plan_label, machine, course_uid, fraction_group, treated, number, number_inferred,
             fractions_planned, results.version, made, result, NOT withdrawn AND results.version = fractions.version
      FROM fractions JOIN results ON fraction = id WHERE {} AND {} ORDER BY patient_id, treated, id, results.version)",
                          filter.patient_id ? "patient_id = ?" : "? IS NULL",
                          filter.history ? "true" : "NOT withdrawn AND results.version = fractions.version"),
              filter.patient_id);
  while (query.next()) {
    const FractionHeader header{
        query.text(1),        query.text(2),
        query.text(3),        query.text(4),
        query.text(5),        int(query.number(6)),
        query.time(7),        int(query.number(8)),
        query.number(9) != 0, query.is_null(10) ? std::nullopt : std::optional(int(query.number(10)))};
    visit({query.number(0), header, int(query.number(11)), query.time(12), from_json_text<Result>(query.text(13)),
           query.number(14) != 0});
  }
}

}  // namespace epidwatch
