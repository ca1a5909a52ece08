#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "daemon/review/course.h"
#include "daemon/review/records.h"
#include "daemon/review/report.h"
#include "daemon/review/site/visit.h"
#include "model/text.h"
#include "storage/holds.h"
#include "volume/error.h"
#include "volume/nrrd.h"

// Files and JSON.

namespace epidwatch {
namespace {

constexpr int most_csv_rows = 50'000, most_api_rows = 1000, usual_api_rows = 100;

std::string file_name(const StoredResult& stored, std::string_view ending) {
  return fmt::format("{}-{}-fraction-{}{}", stored.header.patient_id, stored.header.plan_label, stored.header.number,
                     ending);
}

Response json_response(const nlohmann::ordered_json& value) {
  return {200, "application/json", value.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace)};
}

}  // namespace

Response view_file(Visit& visit) {
  const StoredResult stored = fraction_of(visit);
  const Views views = visit.views();
  const std::string& path = visit.request.path;
  const auto measured = [&](Transaction& transaction) { return measured_in_phase(transaction, stored.header); };
  const std::filesystem::path file = path.ends_with("/sum.view")        ? views.sum(visit.database.look(measured))
                                     : path.ends_with("/backdrop.view") ? views.backdrop(stored.result)
                                                                        : views.of_fraction(stored.result);
  return {200, "application/octet-stream", file_bytes(file), {{"Content-Encoding", "gzip"}}};
}

Response fraction_pdf(Visit& visit) {
  const StoredResult stored = fraction_of(visit);
  return download(fraction_report(visit.views(), stored), "application/pdf", file_name(stored, ".pdf"));
}

Response course_pdf(Visit& visit) {
  const FractionHeader header = fraction_of(visit).header;
  return download(course_report(visit.views(), header), "application/pdf", header.patient_id + "-course.pdf");
}

Response dose_export(Visit& visit) {
  const StoredResult stored = fraction_of(visit);
  return download(file_bytes(visit.views().rt_dose(stored)), "application/dicom", file_name(stored, "-dose.dcm"));
}

Response gamma_export(Visit& visit) {
  const StoredResult stored = fraction_of(visit);
  if (!stored.result.pass_rate) refuse("This result has no whole 3D dose.");
  const View view = read_view(visit.views().of_fraction(stored.result));
  const std::filesystem::path scratch = visit.views().scratch_file();
  write_nrrd(scratch, *view.find("gamma"));
  std::string bytes = file_bytes(scratch);
  std::filesystem::remove(scratch);
  return download(std::move(bytes), "application/octet-stream", file_name(stored, "-gamma.nrrd"));
}

Response results_csv(Visit& visit) {
  ResultFilter filter = filter_of(visit.request), beyond = filter;
  beyond.skip += most_csv_rows;
  beyond.most = 1;
  std::string text = csv_header();
  visit.database.look([&](Transaction& transaction) {
    if (!find_results(transaction, beyond).empty())
      refuse("More than {} fractions fit. Choose a shorter time, or use 'epidwatch results --csv'.", most_csv_rows);
    for_each_result(transaction, filter, [&](const StoredResult& stored) { text += csv_line(stored); });
  });
  return download(std::move(text), "text/csv; charset=utf-8", "results.csv");
}

Response api_results(Visit& visit) {
  ResultFilter filter = filter_of(visit.request);
  filter.most = number_in(visit.request.query, "limit", usual_api_rows, most_api_rows);
  if (!visit.request.query["open"].empty()) filter.order = ResultOrder::most_urgent;
  visit.patient_id = filter.patient_id.value_or("");
  auto results = nlohmann::ordered_json::array();
  visit.database.look([&](Transaction& transaction) {
    for_each_result(transaction, filter,
                    [&](const StoredResult& stored) { results.push_back(result_json(transaction, stored, false)); });
  });
  return json_response(results);
}

Response api_fraction(Visit& visit) {
  const StoredResult stored = fraction_of(visit);
  return json_response(
      visit.database.look([&](Transaction& transaction) { return result_json(transaction, stored, true); }));
}

Response api_held(Visit& visit) {
  auto list = nlohmann::ordered_json::array();
  for (const HeldObject& held :
       visit.database.look([](Transaction& transaction) { return held_objects(transaction, false, most_api_rows); })) {
    list.push_back(held_json(held, visit.site.folder));
  }
  return json_response(list);
}

}  // namespace epidwatch
