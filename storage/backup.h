#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace epidwatch {

struct FileFault {
  std::string file, cause;
};

struct Survey {
  std::size_t objects = 0;  ///< Distinct files that the index names.
  std::size_t copied = 0;   ///< Objects and views.
  std::vector<FileFault> faults;
};

/// Verifies the index, and every stored object against its hash. The folder may be a backup, or be in use.
Survey check_folder(const std::filesystem::path& folder);

/// Makes `backup` a copy of a data folder, which may be in use, as it is at one moment. An earlier backup of the same
/// data folder is brought up to date, and is whole at any time. Throws InputError if it holds anything else.
Survey make_backup(const std::filesystem::path& data_folder, const std::filesystem::path& backup);

/// Throws InputError if the data folder already has an index.
Survey restore_backup(const std::filesystem::path& backup, const std::filesystem::path& data_folder);

/// Throws InputError for a backup, since the next one would overwrite whatever was done in it.
void expect_no_backup(const std::filesystem::path& folder);

}  // namespace epidwatch
