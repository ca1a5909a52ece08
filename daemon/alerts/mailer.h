#pragma once

#include <functional>
#include <optional>

#include "daemon/alerts/smtp.h"

namespace epidwatch {

/// Empties the outbox. A letter is tried until it is taken, at growing intervals of up to a quarter of an hour.
class Mailer {
 public:
  /// Letters left from an earlier run are due at once.
  Mailer(Database& database, const MailSettings& settings, std::function<bool()> keep_going);

  /// Tries the letter that is due, if one is. Returns when there will next be something to do.
  std::optional<Time> step();

 private:
  Database& database_;
  MailSettings settings_;
  SmtpClient client_;
};

}  // namespace epidwatch
