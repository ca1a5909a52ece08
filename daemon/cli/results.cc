#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "daemon/cli/command.h"
#include "daemon/cli/result_output.h"
#include "storage/holds.h"

namespace epidwatch {
namespace {

struct ResultsOptions {
  std::string data;
  ResultFilter filter;
  ResultStyle style;
};

int show_results(const ResultsOptions& options) {
  Database database(options.data, Database::Open::existing);
  database.look([&](Transaction& transaction) {
    const ResultCounts counts = print_results(transaction, options.filter, options.style);
    if (options.style.json) return;
    if (counts.fractions == 0) fmt::print("No results.\n");
    const auto held = std::ranges::count_if(held_objects(transaction, false),
                                            [](const HeldObject& object) { return alerts(object.hold.kind); });
    if (held > 0) fmt::print("\nHeld or refused objects: {}. See 'epidwatch held'.\n", held);
  });
  return exit_done;
}

std::function<int()> declare_results(Arguments& arguments) {
  const auto options = std::make_shared<ResultsOptions>();
  arguments.require("--data", options->data, "The daemon's data folder");
  arguments.add("--patient", options->filter.patient_id, "Only this patient ID");
  arguments.flag("--history", options->filter.history, "Every version, not only the current one");
  arguments.flag("--detail", options->style.detail,
                 "Add each reading and input; in JSON also structures, DVHs and clusters");
  arguments.flag("--json", options->style.json, "Print a JSON array");
  arguments.footer(R"(It works whether or not the daemon is running. 'pass' is the gamma pass rate above the cut-off,
'mean' is mean gamma inside the 50% isodose, and 'target' is the largest median dose difference in a target.)");
  return [options] { return show_results(*options); };
}

const Command results_command("results", "List each fraction's current verdict", declare_results);

}  // namespace
}  // namespace epidwatch
