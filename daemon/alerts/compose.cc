#include "daemon/alerts/compose.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.h"

namespace epidwatch {
namespace {

constexpr std::size_t most_listed = 20, most_clusters = 3;
constexpr std::string_view signature = "\n-- \nepidwatch is not a certified medical device.\n";

std::string list(const std::string& heading, const std::vector<std::string>& items) {
  if (items.empty()) return {};
  std::string text = "\n" + heading + "\n";
  for (std::size_t i = 0; i < std::min(items.size(), most_listed); ++i) text += "  - " + printable(items[i]) + "\n";
  if (items.size() > most_listed) text += fmt::format("  - and {} more\n", items.size() - most_listed);
  return text;
}

std::string field(std::string_view name, const std::string& value) {
  return value.empty() ? "" : fmt::format("{:<11}{}\n", name, printable(value));
}

std::string patient_text(const std::string& patient_id) {
  return patient_id.empty() ? "an unknown patient" : "patient " + patient_id;
}

std::string_view meaning(Verdict verdict) {
  switch (verdict) {
    case Verdict::fail:
      return "FAILED verification";
    case Verdict::unverifiable:
      return "CANNOT BE VERIFIED";
    case Verdict::incomplete:
      return "is NOT VERIFIED, as data are missing";
    default:
      return "is OUT OF TOLERANCE";
  }
}

}  // namespace

Alert fraction_alert(const FractionHeader& header, const Result& result) {
  std::string verdict(name_of(result.verdict));
  std::ranges::transform(verdict, verdict.begin(), [](char letter) { return char(std::toupper(letter)); });
  const std::string plan = header.plan_label.empty() ? "" : fmt::format(", plan {}", header.plan_label);

  std::vector<std::string> places;
  for (std::size_t i = 0; i < std::min(result.clusters.size(), most_clusters); ++i) {
    const Cluster& cluster = result.clusters[i];
    if (cluster.volume_cc < 0.1) break;
    places.push_back(fmt::format("{}, at ({:.0f}, {:.0f}, {:.0f}) mm", describe(cluster), cluster.centre_mm.x,
                                 cluster.centre_mm.y, cluster.centre_mm.z));
  }
  std::string body = printable(fmt::format("Fraction {} of {} {}.", header.number, patient_text(header.patient_id),
                                           meaning(result.verdict))) +
                     "\n";
  body += list("Why", result.reasons) + list("Where gamma is over 1", places);
  if (!result.cause.empty()) body += list("Probable cause: " + result.cause, {result.evidence});
  body += list("Notes", result.notes) + "\n";
  body +=
      field("Patient ID", header.patient_id) + field("Plan", header.plan_label) + field("Plan UID", header.plan_uid);
  body += field("Fraction", number_text(header)) + field("Treated", local_text(header.time)) +
          field("Machine", header.machine);
  if (result.pass_rate) {
    body += field("Gamma", fmt::format("{:.1f}% pass at {}", *result.pass_rate, describe(result.criteria)));
  }
  body += field("Targets", result.target_choice) + field("Method", result.method) + field("Protocol", result.protocol);
  return {printable(fmt::format("[epidwatch] {}: {}{}, fraction {}", verdict, patient_text(header.patient_id), plan,
                                header.number)),
          body + std::string(signature)};
}

Alert held_alert(const std::vector<HeldObject>& batch) {
  const HeldObject& first = batch.front();
  const std::string what = batch.size() == 1 ? first.kind : fmt::format("{} {}s", batch.size(), first.kind);
  const std::string title = printable(fmt::format("{} of {}", what, patient_text(first.patient_id)));
  std::vector<std::string> items(batch.size());
  std::ranges::transform(batch, items.begin(), [](const HeldObject& held) {
    return fmt::format("object {}, {} {} from {}: {}", held.hold.object, name_of(held.hold.kind),
                       local_text(held.received), held.source, held.hold.cause);
  });
  return {"[epidwatch] HELD: " + title, fmt::format("Held, and NOT VERIFIED: {}.\n{}\nThe data are kept. 'epidwatch "
                                                    "held' lists them and takes your decision.\n{}",
                                                    title, list("Why", items), signature)};
}

Alert fault_alert(const std::string& what, const std::string& detail) {
  return {"[epidwatch] FAULT: " + printable(what), fmt::format("{}\n{}", printable(detail), signature)};
}

}  // namespace epidwatch
