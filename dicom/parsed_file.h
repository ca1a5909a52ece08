#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "dicom/item.h"

class DcmFileFormat;

namespace epidwatch {

/// Sets DCMTK's process-wide options and decoders, once.
void prepare_dcmtk();

/// What the JPEG decoder has found damaged on this thread since the last call. It makes up the pixels and goes on.
std::string take_jpeg_damage();

/// A DICOM file, parsed within limits as far as it is sound. Large values stay on disk until they are asked for.
class ParsedFile {
 public:
  /// Throws NotDicomError, or InputError for a file that cannot be opened.
  explicit ParsedFile(const std::filesystem::path& path);
  ParsedFile(const ParsedFile&) = delete;
  ParsedFile& operator=(const ParsedFile&) = delete;
  ~ParsedFile();

  /// Why the parser stopped before the end, or empty.
  const std::string& damage() const { return damage_; }

  Item data() const;
  Item meta() const;

 private:
  std::unique_ptr<DcmFileFormat> file_;
  std::string damage_;
};

}  // namespace epidwatch
