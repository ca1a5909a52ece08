#include "storage/backup.h"

#include <fcntl.h>

#include "model/text.h"
#include "storage/keeping.h"
#include "storage/object_files.h"
#include "storage/object_store.h"
#include "volume/error.h"
#include "volume/output_file.h"

namespace epidwatch {
namespace {

namespace fs = std::filesystem;

/// It holds the identity of the data folder that the backup is of.
constexpr const char* backup_mark = "epidwatch-backup";
constexpr const char* missing = "it is missing";

/// The forms in which an object's file is there, the smaller first.
std::vector<std::string> forms_of(const fs::path& folder, const std::string& file) {
  std::vector<std::string> forms{compressed_name(file), file};
  std::erase_if(forms, [&](const std::string& form) { return !fs::exists(folder / form); });
  return forms;
}

void sync_file_system(const fs::path& folder) {
  const Descriptor opened(checked(open(folder.c_str(), O_RDONLY | O_CLOEXEC), folder.string()));
  checked(syncfs(opened.get()), "syncing " + folder.string());
}

/// Copies a folder's index, objects and views. Files are gathered in the target's `incoming`, and get their names only
/// once they are on disk. The index gets its name last.
class FolderCopy {
 public:
  FolderCopy(fs::path from, const fs::path& to) : from_(std::move(from)), target_(to) {}

  Survey run(Database& source) {
    const fs::path& to = target_.folder();
    const Descriptor in_use = use_files(from_);
    source.copy_into(staging());
    std::vector<std::string> unwanted;
    {
      Database snapshot(staging(), Database::Open::existing);
      if (const auto faults = snapshot.look(index_faults); !faults.empty())
        refuse("{}: its index is damaged: {}", from_.string(), faults.front());
      const auto wanted = [&](const std::string& file) {
        return snapshot.look([&](Transaction& transaction) { return is_wanted(transaction, file); });
      };
      for_each_kept_file(snapshot, [&](const std::string& file) { add_object(file); });
      for (const std::string& view : files_below(from_, "views")) {
        if (wanted(view) && !fs::exists(to / view)) stage(view);
      }
      place_staged();
      for (const char* subfolder : {"objects", "views"}) {
        for (const std::string& file : files_below(to, subfolder)) {
          const bool outdated = fs::exists(to / compressed_name(file)) && !fs::exists(from_ / file);
          if (outdated || !wanted(file)) unwanted.push_back(file);
        }
      }
    }
    sync_file_system(to);
    for (const char* ending : {"-wal", "-shm"}) fs::remove(to / (std::string(index_file) + ending));
    fs::rename(staging() / index_file, to / index_file);
    sync_path(to);
    for (const std::string& file : unwanted) fs::remove(to / file);
    return survey_;
  }

 private:
  static constexpr std::size_t files_per_sync = 1000;

  fs::path staging() const { return target_.folder() / "incoming"; }

  fs::path staged_name(const std::string& file) const { return staging() / fs::path(file).filename(); }

  void stage(const std::string& file) {
    fs::copy_file(from_ / file, staged_name(file), fs::copy_options::overwrite_existing);
    staged_.push_back(file);
  }

  void add_object(const std::string& file) {
    survey_.objects += 1;
    FileFault fault{file, missing};
    for (const std::string& form : forms_of(from_, file)) {
      if (fs::exists(target_.folder() / form)) return;
      fault = {form, damage_of(from_ / form)};
      if (!fault.cause.empty()) continue;
      stage(form);
      if (staged_.size() >= files_per_sync) place_staged();
      return;
    }
    survey_.faults.push_back(fault);
  }

  void place_staged() {
    sync_file_system(staging());
    for (const std::string& file : std::exchange(staged_, {})) {
      fs::create_directories((target_.folder() / file).parent_path());
      fs::rename(staged_name(file), target_.folder() / file);
      survey_.copied += 1;
    }
  }

  fs::path from_;
  ObjectStore target_;
  std::vector<std::string> staged_;
  Survey survey_;
};

}  // namespace

Survey check_folder(const fs::path& folder) {
  Survey survey;
  try {
    Database database(folder, Database::Open::existing);
    for (const std::string& fault : database.look(index_faults)) survey.faults.push_back({index_file, fault});
    const Descriptor in_use = use_files(folder);
    for_each_kept_file(database, [&](const std::string& file) {
      survey.objects += 1;
      const std::vector<std::string> forms = forms_of(folder, file);
      if (forms.empty()) survey.faults.push_back({file, missing});
      for (const std::string& form : forms) {
        if (std::string damage = damage_of(folder / form); !damage.empty()) survey.faults.push_back({form, damage});
      }
    });
  } catch (const std::exception& fault) {
    if (!is_storage_fault(fault)) throw;
    survey.faults.push_back({index_file, fault.what()});
  }
  return survey;
}

Survey make_backup(const fs::path& data_folder, const fs::path& backup) {
  Database source(data_folder, Database::Open::existing);
  const std::string identity = source.look([](Transaction& transaction) { return setting(transaction, "identity"); });
  const fs::path way_in = fs::weakly_canonical(fs::absolute(backup)).lexically_relative(fs::canonical(data_folder));
  if (*way_in.begin() != "..") refuse("{} is within the data folder; choose a folder on another disk", backup.string());
  if (fs::exists(backup / backup_mark)) {
    if (file_bytes(backup / backup_mark) != identity)
      refuse("{} is a backup of another data folder; choose a new or empty folder", backup.string());
  } else {
    std::error_code error;
    fs::create_directories(backup, error);
    if (error) refuse("{}: {}", backup.string(), error.message());
    for (const fs::directory_entry& entry : fs::directory_iterator(backup)) {
      if (entry.path().filename() != "lost+found")
        refuse("{} holds other files; choose a new or empty folder, or an earlier backup", backup.string());
    }
    OutputFile mark(backup / backup_mark);
    mark.write(identity);
    mark.commit();
  }
  return FolderCopy(data_folder, backup).run(source);
}

Survey restore_backup(const fs::path& backup, const fs::path& data_folder) {
  if (!fs::exists(backup / backup_mark) || !fs::exists(backup / index_file))
    refuse("{} is no finished backup; give a folder that 'epidwatch backup' wrote", backup.string());
  if (fs::exists(data_folder / index_file))
    refuse("{} already holds data; move it aside, or restore into a new folder", data_folder.string());
  if (!files_below(data_folder, "objects").empty())
    refuse("{} holds objects that the backup may lack; move it aside, or restore into a new folder",
           data_folder.string());
  Database source(backup, Database::Open::existing);
  return FolderCopy(backup, data_folder).run(source);
}

void expect_no_backup(const fs::path& folder) {
  if (fs::exists(folder / backup_mark))
    refuse("{} is a backup; make a data folder of it with 'epidwatch restore'", folder.string());
}

}  // namespace epidwatch
