#include "tests/fuzz/mutate_attributes.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <string>
#include <vector>

namespace epidwatch {
namespace {

constexpr std::uint32_t open_length = 0xffffffff;

/// An attribute, or the start or the end of a sequence or an item. Without stated lengths, a file is a list of these.
struct Part {
  std::array<std::uint16_t, 2> tag{};
  bool opens = false;
  std::string value;

  bool closes() const { return tag[0] == 0xfffe && tag[1] != 0xe000; }
};

using Parts = std::vector<Part>;

Parts parts_of(std::span<const std::uint8_t> bytes) {
  Parts parts;
  while (bytes.size() >= 8) {
    Part& part = parts.emplace_back();
    std::uint32_t length = 0;
    std::memcpy(part.tag.data(), bytes.data(), 4);
    std::memcpy(&length, &bytes[4], 4);
    part.opens = length == open_length;
    const auto value = bytes.subspan(8, part.opens ? 0 : std::min<std::size_t>(length, bytes.size() - 8));
    part.value.assign(value.begin(), value.end());
    bytes = bytes.subspan(8 + value.size());
  }
  return parts;
}

std::string bytes_of(Parts parts) {
  std::string bytes;
  for (Part& part : parts) {
    part.value.append(part.value.size() % 2, ' ');
    const std::uint32_t length = part.opens ? open_length : part.value.size();
    bytes.append(reinterpret_cast<const char*>(part.tag.data()), 4);
    bytes.append(reinterpret_cast<const char*>(&length), 4);
    bytes += part.value;
  }
  return bytes;
}

/// The end of all that `first` holds.
Parts::iterator end_of(Parts::iterator first, Parts::iterator last) {
  int depth = 0;
  do {
    depth += first->opens ? 1 : first->closes() ? -1 : 0;
  } while (++first != last && depth > 0);
  return first;
}

/// Puts an awkward number in the place of one value, or before it.
void change_number(std::string& text, std::minstd_rand& random) {
  constexpr std::array numbers{"0",     "1",          "-1",          "2",      "3",     "0.5",  "251", "360",
                               "16385", "2147483647", "-2147483648", "1e-300", "-1e12", "1e12", "nan", ""};
  const std::size_t start = text.rfind('\\', random() % (text.size() + 1)) + 1;
  const std::string number = numbers[random() % numbers.size()];
  if (random() % 8 == 0) {
    text.insert(start, number + '\\');
  } else {
    text.replace(start, text.find('\\', start) - start, number);
  }
}

void change(Parts& parts, std::minstd_rand& random, MutateBytes mutate_bytes) {
  const auto part = parts.begin() + std::ptrdiff_t(random() % parts.size());
  if (part->closes()) return;
  const auto end = end_of(part, parts.end());
  const auto choice = random() % 8;
  if (choice == 0 || (part->opens && choice < 4)) {
    parts.erase(part, end);
  } else if (part->opens) {
    const Parts copy(part, end);
    parts.insert(end, copy.begin(), copy.end());
  } else if (choice == 1) {
    part->value = parts[random() % parts.size()].value;
  } else if (choice < 5) {
    change_number(part->value, random);
  } else {
    std::string& value = part->value;
    const std::size_t size = value.size();
    value.resize(size + 24);
    value.resize(mutate_bytes(reinterpret_cast<std::uint8_t*>(value.data()), size, value.size()));
  }
}

}  // namespace

std::size_t mutate_attributes(std::span<std::uint8_t> room, std::size_t size, unsigned seed, MutateBytes mutate_bytes) {
  std::minstd_rand random(seed);
  Parts parts = parts_of(room.first(size));
  if (!parts.empty()) change(parts, random, mutate_bytes);
  const std::string bytes = bytes_of(std::move(parts));
  if (bytes.size() > room.size()) return size;
  std::ranges::copy(bytes, room.begin());
  return bytes.size();
}

}  // namespace epidwatch
