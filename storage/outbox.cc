#include "storage/outbox.h"

#include "storage/sql.h"

namespace epidwatch {

void add_alert(Transaction& transaction, const Alert& alert, Time made) {
  execute(transaction, "INSERT INTO alerts (made, subject, body) VALUES (?, ?, ?)", made, alert.subject, alert.body);
}

void add_alert(Transaction& transaction, const Alert& alert, Time made, FractionId fraction, Verdict verdict) {
  execute(transaction, "INSERT INTO alerts (made, subject, body, fraction, verdict) VALUES (?, ?, ?, ?, ?)", made,
          alert.subject, alert.body, fraction, name_of(verdict));
}

std::vector<Verdict> alerted_verdicts(Transaction& transaction, FractionId fraction) {
  std::vector<Verdict> verdicts;
  Query query(transaction, "SELECT verdict FROM alerts WHERE fraction = ? ORDER BY id", fraction);
  while (query.next()) verdicts.push_back(query.named<Verdict>(0, verdict_names));
  return verdicts;
}

void address_alerts(Transaction& transaction, const std::vector<std::string>& recipients) {
  if (!Query(transaction, "SELECT 1 FROM alerts WHERE NOT addressed").next()) return;
  for (const std::string& recipient : recipients) {
    execute(transaction,
            "INSERT INTO outbox (alert, recipient, due) SELECT id, ?, made FROM alerts WHERE NOT addressed", recipient);
  }
  execute(transaction, "UPDATE alerts SET addressed = 1 WHERE NOT addressed");
}

std::optional<Letter> first_letter(Transaction& transaction) {
  Query query(transaction, R"(
      SELECT outbox.id, subject, body, made, due, recipient, attempts FROM outbox JOIN alerts ON alerts.id = alert
      WHERE due IS NOT NULL ORDER BY due LIMIT 1)");
  if (!query.next()) return {};
  return Letter{query.number(0),     {query.text(1), query.text(2)}, query.time(3), query.time(4), query.text(5),
                int(query.number(6))};
}

void mark_sent(Transaction& transaction, std::int64_t letter, Time sent) {
  execute(transaction, "UPDATE outbox SET attempts = attempts + 1, due = NULL, sent = ?, error = '' WHERE id = ?", sent,
          letter);
}

void mark_unsent(Transaction& transaction, std::int64_t letter, const std::string& error, Time retry) {
  execute(transaction, "UPDATE outbox SET attempts = attempts + 1, due = ?, error = ? WHERE id = ?", retry, error,
          letter);
}

void hasten_letters(Transaction& transaction) {
  execute(transaction, "UPDATE outbox SET due = ?1 WHERE due > ?1", now());
}

}  // namespace epidwatch
