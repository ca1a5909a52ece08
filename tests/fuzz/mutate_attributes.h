#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace epidwatch {

/// Changes the first `size` bytes at `data` within `room`, and returns their new number.
using MutateBytes = std::size_t (*)(std::uint8_t* data, std::size_t size, std::size_t room);

/// Changes a bare DICOM data set in implicit VR, whose sequences and items have no stated length, so that it still
/// parses. Changed bytes nearly always break a length, and then never reach the readers. Returns the new size.
std::size_t mutate_attributes(std::span<std::uint8_t> room, std::size_t size, unsigned seed, MutateBytes mutate_bytes);

}  // namespace epidwatch
