#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/identity.h"

namespace epidwatch {

struct RecordedBeam {
  int number = 0;
  std::optional<int> fraction;  ///< CurrentFractionNumber. 0 in the file means none.
  std::string delivery_type;    ///< TREATMENT, CONTINUATION, SETUP, ...
  std::string termination;      ///< NORMAL, OPERATOR, MACHINE or UNKNOWN.
  std::optional<double> delivered_mu;
  std::optional<Time> start;  ///< Of the first control point.
};

/// What the machine says that it delivered in one session.
struct Session {
  std::string plan_uid, machine;
  std::optional<int> fraction_group;
  std::optional<Time> time;  ///< TreatmentDate and TreatmentTime, else the first beam's start.
  std::string origin;        ///< TreatmentRecordContentOrigin: DEVICE, USER, SIMULATION or empty.
  std::vector<RecordedBeam> beams;
};

struct TreatmentRecord {
  Identity identity;
  Session session;
};

}  // namespace epidwatch
