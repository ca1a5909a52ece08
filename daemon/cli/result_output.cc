#include "daemon/cli/result_output.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/command.h"
#include "model/serial.h"
#include "storage/jobs.h"
#include "storage/outbox.h"

namespace epidwatch {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json result_json(Transaction& transaction, const StoredResult& stored, const ResultStyle& style) {
  const FractionHeader& header = stored.header;
  const Result& result = stored.result;
  Json alerted = Json::array();
  for (const Verdict verdict : alerted_verdicts(transaction, stored.fraction)) alerted.push_back(name_of(verdict));
  Json json{{"id", stored.fraction},
            {"patient_id", header.patient_id},
            {"plan_uid", header.plan_uid},
            {"plan_label", header.plan_label},
            {"course_uid", header.course_uid},
            {"machine", header.machine},
            {"fraction_group", header.group},
            {"fraction", header.number},
            {"fraction_inferred", header.number_inferred},
            {"fractions_planned", or_null(header.fractions_planned)},
            {"treated", local_text(header.time)},
            {"verdict", name_of(result.verdict)},
            {"reasons", result.reasons},
            {"notes", result.notes},
            {"pass_rate", or_null(result.pass_rate)},
            {"mean", or_null(result.mean)},
            {"p99", or_null(result.p99)},
            {"target_diff_percent", or_null(result.target_diff_percent)},
            {"target_choice", or_null(result.target_choice)},
            {"cause", or_null(result.cause)},
            {"evidence", or_null(result.evidence)},
            {"method", or_null(result.method)},
            {"protocol", result.protocol},
            {"device", or_null(result.device)},
            {"software", or_null(result.software)},
            {"version", stored.version},
            {"current", stored.current},
            {"judged", local_text(stored.made)},
            {"alerted", alerted}};
  if (!style.detail) return json;

  Json whole = Json::parse(to_json_text(result));
  for (Json& input : whole["inputs"]) input["file"] = style.file_name(input["file"].get<std::string>());
  for (const char* key : {"criteria", "readings", "inputs"}) json[key] = whole[key];
  const std::optional<Measurement> measurement = measurement_of(transaction, result.job);
  json["measurement"] = measurement ? Json::parse(to_json_text(*measurement)) : Json();
  return json;
}

std::string figure(const std::optional<double>& value, fmt::format_string<const double&> form) {
  return value ? fmt::format(form, *value) : "-";
}

void print_line(std::string_view label, const std::string& text) { fmt::print("    {}{}\n", label, printable(text)); }

void print_result(const StoredResult& stored, const ResultStyle& style) {
  const FractionHeader& header = stored.header;
  const Result& result = stored.result;
  fmt::print("{:<12}  {:<16}  {:<19}  {}  {:<12}  {:>6}  {:>5}  {:>6}{}\n", printable(header.patient_id),
             printable(header.plan_label), number_text(header), local_text(header.time).substr(0, 16),
             name_of(result.verdict), figure(result.pass_rate, "{:.1f}%"), figure(result.mean, "{:.2f}"),
             figure(result.target_diff_percent, "{:+.1f}%"),
             stored.current ? "" : fmt::format("  (version {}, no longer current)", stored.version));
  for (const std::string& reason : result.reasons) print_line("", reason);
  if (alerts(result.verdict) && !result.clusters.empty() && result.clusters.front().volume_cc >= 0.1)
    print_line("where: ", describe(result.clusters.front()));
  if (!result.cause.empty()) print_line("probable cause: ", result.cause + ". " + result.evidence);
  for (const std::string& note : result.notes) print_line("note: ", note);
  if (!style.detail) return;
  print_line("method: ", fmt::format("{}; {}; protocol {}", result.method, describe(result.criteria), result.protocol));
  for (const Reading& reading : result.readings) {
    print_line("reading: ", fmt::format("{}{}{} {}", reading.subject, reading.subject.empty() ? "" : ": ",
                                        reading.title, value_text(reading)));
  }
  for (const Input& input : result.inputs)
    print_line("input: ", input.role + " " + (input.file.empty() ? input.sop_uid : style.file_name(input.file)));
}

}  // namespace

// Each result is written as it is read, since there may be hundreds of thousands.
ResultCounts print_results(Transaction& transaction, const ResultFilter& filter, const ResultStyle& style) {
  ResultCounts counts;
  for_each_result(transaction, filter, [&](const StoredResult& stored) {
    if (style.json) {
      fmt::print("{}", counts.fractions == 0 ? "[" : ",");
      print_json(result_json(transaction, stored, style));
    } else {
      if (counts.fractions == 0) {
        fmt::print("{:<12}  {:<16}  {:<19}  {:<16}  {:<12}  {:>6}  {:>5}  {:>6}\n", "patient", "plan", "fraction",
                   "treated", "verdict", "pass", "mean", "target");
      }
      print_result(stored, style);
    }
    counts.fractions += 1;
    counts.not_passed +=
        stored.result.verdict == Verdict::pass || stored.result.verdict == Verdict::not_measured ? 0 : 1;
    counts.passed += stored.result.verdict == Verdict::pass ? 1 : 0;
  });
  if (style.json) fmt::print("{}]\n", counts.fractions == 0 ? "[" : "");
  return counts;
}

}  // namespace epidwatch
