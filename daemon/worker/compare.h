#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <string>

#include "daemon/worker/measure.h"
#include "model/comparison.h"

namespace epidwatch {

/// Runs comparisons, and keeps the latest courses' reference data between them.
class Comparer {
 public:
  /// What the input makes impossible is given as the outcome's failure. Any other fault is thrown.
  Outcome compare(const Comparison& comparison, Device device);

 private:
  struct Course {
    std::string key;
    Grid grid;
    std::unique_ptr<Reference> reference;
  };

  const Course& course_of(const Comparison& comparison);

  std::list<Course> courses_;  ///< The latest first.
};

}  // namespace epidwatch
