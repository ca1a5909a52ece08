#pragma once

#include <cstdint>
#include <span>

namespace epidwatch {

/// Decodes one frame of DICOM's RLE (PS3.5, annex G) into little-endian pixels. DCMTK's decoder trusts the segment
/// table and fills a short segment with repeats; this one refuses both.
void decode_rle(std::span<const std::uint8_t> fragment, std::size_t pixel_bytes, std::span<std::uint8_t> frame);

}  // namespace epidwatch
