#pragma once

#include <functional>
#include <string>

#include "config/config.h"
#include "storage/object_store.h"
#include "storage/objects.h"

namespace epidwatch {

/// Where received files go.
struct Intake {
  const Config& config;
  const ObjectStore& store;
  Database& database;
  std::function<void()> on_arrival;

  /// Once this returns, the file is on disk and in the index, and its sender may be told so.
  ObjectId accept(IncomingFile& file, const Source& source, const std::string& origin) const {
    const std::string name = file.keep();
    const ObjectId id =
        database.change([&](Transaction& transaction) { return add_object(transaction, name, source, origin, now()); });
    on_arrival();
    return id;
  }
};

}  // namespace epidwatch
