#include "daemon/alerts/mailer.h"

#include <fmt/core.h>

#include "model/log.h"
#include "model/text.h"

namespace epidwatch {
namespace {

constexpr std::chrono::milliseconds longest_pause = std::chrono::minutes(15);

}  // namespace

Mailer::Mailer(Database& database, const MailSettings& settings, std::function<bool()> keep_going)
    : database_(database), settings_(settings), client_(settings, std::move(keep_going)) {
  database_.change(hasten_letters);
}

std::optional<Time> Mailer::step() {
  const auto letter = database_.change([&](Transaction& transaction) {
    address_alerts(transaction, settings_.to);
    return first_letter(transaction);
  });
  if (!letter) return {};
  if (letter->due > now()) return letter->due;

  const std::string error = printable(client_.send(*letter));
  Transaction transaction = database_.write();
  if (error.empty()) {
    mark_sent(transaction, letter->id, now());
    log_info(fmt::format("mailed {}: {}", letter->recipient, letter->alert.subject));
  } else {
    const auto pause = std::min(longest_pause, settings_.first_retry * (1 << std::min(letter->attempts, 16)));
    mark_unsent(transaction, letter->id, error, now() + pause);
    log_error(fmt::format("mail to {} was not sent, and is tried again in {:g} s: {}", letter->recipient,
                          pause.count() / 1e3, error));
  }
  transaction.commit();
  return now();
}

}  // namespace epidwatch
