#include "storage/object_store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdlib>

#include "volume/error.h"

namespace epidwatch {
namespace {

namespace fs = std::filesystem;

void sync_folder(const fs::path& folder) {
  const Descriptor open_folder(checked(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), folder.string()));
  checked(fsync(open_folder.get()), "syncing " + folder.string());
}

}  // namespace

ObjectStore::ObjectStore(const fs::path& data_folder) : folder_(fs::absolute(data_folder)) {
  std::error_code error;
  fs::create_directories(folder_ / "objects", error);
  if (error) refuse("{}: {}; the data folder must be writable", folder_.string(), error.message());
  const fs::path lock = folder_ / "daemon.lock";
  lock_ = Descriptor(checked(open(lock.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), lock.string()));
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0)
    refuse("{}: another epidwatch is already serving it", folder_.string());
  fs::remove_all(folder_ / "incoming");
  fs::create_directory(folder_ / "incoming");
  for (int prefix = 0; prefix < 256; ++prefix) fs::create_directory(folder_ / fmt::format("objects/{:02x}", prefix));
  for (const char* folder : {"objects", ".", ".."}) {
    if (access((folder_ / folder).c_str(), R_OK) == 0) sync_folder(folder_ / folder);
  }
}

IncomingFile::IncomingFile(const ObjectStore& store)
    : folder_(store.folder()),
      temporary_(folder_ / "incoming/XXXXXX"),
      file_(checked(mkostemp(temporary_.data(), O_CLOEXEC), "making a file in the data folder")) {}

IncomingFile::~IncomingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void IncomingFile::write(std::span<const std::byte> bytes) {
  bytes_ += bytes.size();
  if (bytes_ > max_object_bytes) throw std::system_error(EFBIG, std::generic_category(), "an object may have 2 GiB");
  digest_.add(bytes);
  while (!bytes.empty()) {
    bytes = bytes.subspan(
        checked(TEMP_FAILURE_RETRY(::write(file_.get(), bytes.data(), bytes.size())), "writing an object"));
  }
}

std::string IncomingFile::keep() {
  const std::string digest = digest_.finish();
  std::string name = fmt::format("objects/{}/{}.dcm", digest.substr(0, 2), digest);
  checked(fdatasync(file_.get()), "syncing an object");
  checked(close(file_.release()), "closing an object");
  checked(rename(temporary_.c_str(), (folder_ / name).c_str()), "naming an object");
  temporary_.clear();
  sync_folder((folder_ / name).parent_path());
  return name;
}

}  // namespace epidwatch
