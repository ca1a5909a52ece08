#pragma once

#include <vector>

#include "config/yaml.h"
#include "model/protocol.h"

namespace epidwatch {

/// Reads the configuration's list of protocols.
std::vector<Protocol> read_protocols(const Yaml& list);

}  // namespace epidwatch
