// libFuzzer targets, chosen by FUZZ_TARGET. A parser may return or throw InputError. Anything else is a finding.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <span>

#include "config/beam_model_file.h"
#include "config/config.h"
#include "config/table.h"
#include "dicom/read.h"
#include "dicom/rle.h"
#include "volume/metaimage.h"
#include "volume/nrrd.h"

namespace epidwatch {
namespace {

using Bytes = std::span<const std::uint8_t>;

std::filesystem::path as_file(Bytes bytes) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

/// The first two bytes give the size of a pixel and the count of pixels.
void rle(Bytes bytes) {
  if (bytes.size() < 2) return;
  const std::size_t pixel_bytes = std::size_t{1} << (bytes[0] % 3);
  std::vector<std::uint8_t> frame(pixel_bytes * (bytes[1] + 1));
  decode_rle(bytes.subspan(2), pixel_bytes, frame);
}

void dicom(Bytes bytes) {
  const std::filesystem::path file = as_file(bytes);
  try {
    read_dicom(file);
  } catch (const InputError&) {
    read_identity(file);
  }
}

void table(Bytes bytes) {
  const Table read(as_file(bytes), "depth_mm");
  for (std::size_t row = 0; row < read.rows(); ++row) {
    for (std::size_t column = 0; column < read.headings().size(); ++column) read.find_number(row, column, -1e6, 1e6);
  }
}

void parse(Bytes bytes) {
  static const auto target = std::map<std::string, void (*)(Bytes)>{
      {"nrrd", [](Bytes input) { read_nrrd(as_file(input)); }},
      {"metaimage", [](Bytes input) { read_metaimage(as_file(input)); }},
      {"settings", [](Bytes input) { load_config(as_file(input)); }},
      {"model", [](Bytes input) { load_beam_model(as_file(input)); }},
      {"rle", rle},
      {"dicom", dicom},
      {"table", table}}.at(std::getenv("FUZZ_TARGET"));
  try {
    target(bytes);
  } catch (const InputError&) {
    return;
  }
}

}  // namespace
}  // namespace epidwatch

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  epidwatch::parse({data, size});
  return 0;
}
