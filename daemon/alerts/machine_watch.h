#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "storage/overview.h"

// What the patients of one machine say of it together. Pure functions.

namespace epidwatch {

/// How far back a machine is looked at.
inline constexpr int watched_days = 90;

struct MachineDay {
  Time day;  ///< Its start.
  std::size_t patients = 0;
  /// Of the target's dose difference, over its patients. The median is not moved by one patient's change.
  double median_percent = 0, lower_quartile = 0, upper_quartile = 0;
};

/// From differences in order of time.
std::vector<MachineDay> machine_days(const std::vector<DoseDifference>& differences);

struct Drift {
  Time since;
  double baseline_percent = 0, recent_percent = 0;
};

/// Whether the last three days with three or more patients all lie `limit_percent` or more to one side of the
/// baseline, and further from 0 than it, as a repair is no drift. The baseline is the median of the oldest twenty such
/// days, so that a slow drift cannot carry it along, or 0 while there are fewer than five.
std::optional<Drift> find_drift(const std::vector<MachineDay>& days, double limit_percent);

std::string describe(const Drift& drift, const std::string& machine);

/// How much of the time between two moments is working time: Monday to Friday, 8 to 18.
std::chrono::milliseconds working_time(Time from, Time until);

}  // namespace epidwatch
