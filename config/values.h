#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>

#include "config/yaml.h"

// The kinds of value that several sections of the configuration hold.

namespace epidwatch {

std::chrono::milliseconds milliseconds(double seconds);
/// Whether it is printable ASCII with none of the `forbidden` characters.
bool is_plain(const std::string& text, std::string_view forbidden);
bool is_loopback(const std::string& host);

/// Empty if the key is absent.
std::vector<std::string> read_patterns(const Yaml& section, std::string_view key);

std::string read_ip_address(const Yaml& value);
std::filesystem::path read_existing_file(const Yaml& value);
/// Under systemd, a bare name is that of a credential.
std::filesystem::path read_secret_file(const Yaml& value);

}  // namespace epidwatch
