#pragma once

#include <filesystem>
#include <functional>

#include "daemon/review/access.h"
#include "daemon/review/site/http.h"

namespace epidwatch {

/// What the daemon's pages, downloads, JSON and metrics draw on.
struct Site {
  std::filesystem::path folder;
  const Config& config;
  std::function<bool()> is_working;  ///< Whether the rest of the daemon is.
  std::function<bool()> keep_going;  ///< False once it is stopping.
  Throttle by_account{5}, by_address{25};
};

/// Nothing about a patient is given without a login, and all that is given is audited.
Response respond(Site& site, const Request& request);

}  // namespace epidwatch
