#include "model/result.h"

#include <fmt/core.h>

#include <cmath>

namespace epidwatch {
namespace {

std::string with_unit(const std::string& number, const std::string& unit) {
  return number + (unit.empty() || unit == "%" ? "" : " ") + unit;
}

int decimals(const Reading& reading) { return reading.unit.empty() || reading.unit == "Gy" ? 2 : 1; }

}  // namespace

std::string describe(const Cluster& cluster) {
  const std::string sign = cluster.uncovered ? "outside the delivered dose's grid"
                                             : fmt::format("{:.0f}% {}", std::abs(cluster.diff_percent),
                                                           cluster.diff_percent > 0 ? "hot" : "cold");
  return fmt::format("{:.{}f} cc, {}{}{}", cluster.volume_cc, cluster.volume_cc < 10 ? 1 : 0, sign,
                     cluster.structure.empty() ? "" : ", in ", cluster.structure);
}

std::string value_text(const Reading& reading) {
  const double value = std::abs(reading.value) < 0.5 * std::pow(10, -decimals(reading)) ? 0 : reading.value;
  const char* plus = reading.bad_side == BadSide::either && value > 0 ? "+" : "";
  return with_unit(fmt::format("{}{:.{}f}", plus, value, decimals(reading)), reading.unit);
}

std::string describe_breach(const Reading& reading) {
  const bool action = reading.level == Level::past_action;
  const double level = (action ? reading.limit.action : reading.limit.tolerance).value_or(0);
  const bool either = reading.bad_side == BadSide::either;
  const double excess = std::abs((either ? std::abs(reading.value) : reading.value) - level);
  const std::string by = fmt::format("{:.{}f}", excess, decimals(reading) + (excess < 0.05 ? 1 : 0));
  return fmt::format("{}{}{} is {}, past the {} level of {}{} by {}", reading.subject,
                     reading.subject.empty() ? "" : ": ", reading.title, value_text(reading),
                     action ? "action" : "tolerance", either ? "+/-" : "",
                     with_unit(fmt::format("{:g}", level), reading.unit),
                     with_unit(by, reading.unit == "%" ? "points" : reading.unit));
}

std::string describe(const Criteria& criteria) {
  const std::string dose = criteria.dose_tolerance_gy ? fmt::format("{:g} Gy", *criteria.dose_tolerance_gy)
                                                      : fmt::format("{:g}%", criteria.dose_percent);
  return fmt::format("{}/{:g} mm {}, {:g}% cut-off", dose, criteria.dta_mm, criteria.local ? "local" : "global",
                     criteria.cutoff_percent);
}

std::string number_text(const FractionHeader& header) {
  return fmt::format("{}{}{}", header.number,
                     header.fractions_planned ? fmt::format(" of {}", *header.fractions_planned) : "",
                     header.number_inferred ? " (inferred)" : "");
}

}  // namespace epidwatch
