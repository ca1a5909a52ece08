#pragma once

#include <string>

namespace epidwatch {

/// `text` with its control characters turned into spaces, so that a value from a file stays one line of text in a
/// terminal, a log or a mail header.
std::string printable(std::string text);

}  // namespace epidwatch
