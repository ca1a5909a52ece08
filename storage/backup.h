#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/staff.h"

namespace epidwatch {

struct FileFault {
  std::string file, cause;
};

struct Survey {
  std::size_t objects = 0;  ///< Distinct files that the index names.
  std::size_t copied = 0;   ///< Objects and views.
  std::vector<FileFault> faults;
};

/// An empty file does not count, since opening it would make a new index of it.
bool has_index(const std::filesystem::path& folder);

/// Verifies the index, and every stored object against its hash. The folder may be in use, or a read-only backup.
Survey check_folder(const std::filesystem::path& folder);

/// Makes `backup` a copy of a data folder, which may be in use, as it is at one moment. An earlier backup of the same
/// data folder is brought up to date, and is whole at any time. Throws InputError if it holds anything else.
Survey make_backup(const std::filesystem::path& data_folder, const std::filesystem::path& backup, const Actor& actor);

/// Only reads the backup. Throws InputError if the data folder holds data, unless from a restore that was cut short.
Survey restore_backup(const std::filesystem::path& backup, const std::filesystem::path& data_folder,
                      const Actor& actor);

/// Throws InputError for a backup, since the next one would overwrite whatever was done in it. Also for what needs a
/// restore first: half of one, or objects that have lost their index.
void expect_fit_to_serve(const std::filesystem::path& folder);

}  // namespace epidwatch
