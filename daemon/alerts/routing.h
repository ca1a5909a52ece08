#pragma once

#include <string_view>
#include <vector>

#include "config/config.h"
#include "storage/outbox.h"

namespace epidwatch {

inline constexpr std::string_view digest_batch = "digest", escalation_batch = "escalation";

/// Who is told, and when. `repeats_fault` says that another patient's mail has just told of the same machine fault.
std::vector<Posting> route_alert(const Alert& alert, bool repeats_fault, const MailSettings& settings, Time now);

std::vector<Posting> route_escalation(const MailSettings& settings, Time now);

/// Whether the settings name this address anywhere.
bool is_recipient(const MailSettings& settings, const std::string& address);

}  // namespace epidwatch
