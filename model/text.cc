#include "model/text.h"

#include <algorithm>

namespace epidwatch {

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return text;
}

}  // namespace epidwatch
