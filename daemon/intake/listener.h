#pragma once

#include <memory>

#include "daemon/intake/intake.h"

namespace epidwatch {

/// The DICOM port. It serves each allowed peer's association on a thread of its own, until it is destroyed.
class Listener {
 public:
  /// Throws InputError if the address cannot be bound.
  explicit Listener(const Intake& intake);
  ~Listener();

  int port() const;

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace epidwatch
