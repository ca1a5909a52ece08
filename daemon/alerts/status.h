#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "config/config.h"
#include "storage/overview.h"

namespace epidwatch {

/// One answer to "is the system alive?".
struct Vital {
  std::string name, state;
  bool sound = true;
};

struct Status {
  Backlog backlog;
  std::uintmax_t free_bytes = 0;
  std::vector<MachineContact> contacts;
  std::vector<Vital> machines;  ///< When each last sent data, in the order of `contacts`.
  Vital queue, mail, disk, compute;
};

Status read_status(Transaction& transaction, const Config& config, const std::filesystem::path& data_folder, Time now);

/// Records the device that the last job ran on, and whether it was driven there by faults.
void note_compute_device(Transaction& transaction, const std::string& device, bool after_faults);

/// "3 min ago".
std::string ago_text(Time time, Time now);
/// "12 pass, 1 fail", or "none".
std::string counts_text(const VerdictCounts& counts);

}  // namespace epidwatch
