#pragma once

#include <filesystem>

#include "config/config.h"

namespace epidwatch {

/// Runs the daemon until SIGTERM or SIGINT. SIGHUP makes it load `config.file` again.
/// Throws InputError if it cannot start.
void run_service(const std::filesystem::path& data_folder, const Config& config);

}  // namespace epidwatch
