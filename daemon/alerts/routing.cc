#include "daemon/alerts/routing.h"

#include <algorithm>
#include <set>

#include "model/pattern.h"

namespace epidwatch {
namespace {

bool takes(const MailRoute& route, const Alert& alert) {
  const bool on_topic =
      route.topics.empty() ? alert.topic < Topic::technical : std::ranges::count(route.topics, alert.topic) > 0;
  return on_topic && (route.machines.empty() || std::ranges::any_of(route.machines, [&](const std::string& pattern) {
                        return !alert.machine.empty() && matches(pattern, alert.machine);
                      }));
}

std::vector<Posting> postings(const std::set<std::string>& recipients, std::string_view batch, Time due) {
  std::vector<Posting> result;
  result.reserve(recipients.size());
  for (const std::string& recipient : recipients) result.push_back({recipient, std::string(batch), due});
  return result;
}

}  // namespace

std::vector<Posting> route_alert(const Alert& alert, bool repeats_fault, const MailSettings& settings, Time now) {
  std::set<std::string> recipients;
  for (const MailRoute& route : settings.routes) {
    if (takes(route, alert)) recipients.insert(route.to.begin(), route.to.end());
  }
  if (alert.topic >= Topic::technical) recipients.insert(settings.technical_to.begin(), settings.technical_to.end());
  if (recipients.empty() || alert.topic == Topic::summary) recipients.insert(settings.to.begin(), settings.to.end());

  if (alert.topic == Topic::warn && settings.warn_digest_at) {
    return postings(recipients, digest_batch, next_local_time(now, *settings.warn_digest_at));
  }
  if (repeats_fault && settings.batch.count() > 0)
    return postings(recipients, "machine " + alert.machine, now + settings.batch);
  return postings(recipients, "", now);
}

std::vector<Posting> route_escalation(const MailSettings& settings, Time now) {
  const std::vector<std::string>& to = settings.escalate_to.empty() ? settings.to : settings.escalate_to;
  return postings({to.begin(), to.end()}, escalation_batch, now);
}

bool is_recipient(const MailSettings& settings, const std::string& address) {
  const auto names = [&](const std::vector<std::string>& list) { return std::ranges::count(list, address) > 0; };
  return names(settings.to) || names(settings.technical_to) || names(settings.escalate_to) ||
         std::ranges::any_of(settings.routes, names, &MailRoute::to);
}

}  // namespace epidwatch
