#pragma once

#include <chrono>
#include <string>

namespace epidwatch {

using Time = std::chrono::sys_time<std::chrono::milliseconds>;

Time now();

/// "2026-03-09 10:35:00", in this machine's time zone.
std::string local_text(Time time);

}  // namespace epidwatch
