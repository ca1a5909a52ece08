#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"

namespace epidwatch {

/// The first four are the verdicts that alert.
enum class Topic { fail, unverifiable, incomplete, warn, held, drift, technical, summary };

inline constexpr std::array<std::string_view, 8> topic_names{"fail", "unverifiable", "incomplete", "warn",
                                                             "held", "drift",        "technical",  "summary"};

constexpr std::string_view name_of(Topic topic) { return topic_names.at(std::size_t(topic)); }

struct AlertSection {
  std::string heading;
  std::vector<std::string> items;
};

struct AlertField {
  std::string name, value;
};

/// What people are to be told. It holds no patient's name.
struct Alert {
  Topic topic = Topic::technical;
  std::string subject, headline;
  std::vector<AlertSection> sections;
  std::vector<AlertField> fields;
  std::string page;  ///< The path of the page that shows more.
  std::string machine;
  /// What went wrong, in broad terms. One symptom in several patients on one machine is a fault of the machine.
  std::string symptom;
  FractionId fraction = 0;
  ObjectId object = 0;  ///< The first that is held.
};

}  // namespace epidwatch
