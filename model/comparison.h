#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/measurement.h"

namespace epidwatch {

struct DoseTerm {
  std::string file;
  double scale = 1;
};

struct ModelFile {
  std::string file, digest;
};

struct ImagedBeam {
  int number = 0;
  ModelFile model;
  std::vector<std::string> images;
};

/// What a dose is reconstructed from.
struct Imaging {
  std::string plan;
  int fraction_group = 0;
  std::vector<ImagedBeam> beams;
  std::vector<std::string> planning_ct, day_ct;
  RigidTransform day_to_plan;
};

/// A worker's job, complete in itself. Files are named by their content, so equal comparisons have equal outcomes.
struct Comparison {
  std::vector<DoseTerm> planned;
  std::string structure_set;  ///< Empty if there is none.
  MeasureSettings settings;
  std::vector<DoseTerm> delivered;  ///< Empty if the dose comes from images.
  std::optional<Imaging> imaging;
};

/// A beam's images against those that the plan should have made.
struct BeamFigures {
  int number = 0;
  double signal_diff_percent = 0, pass_rate_percent = 0, area_off_percent = 0;
  bool off_panel = false, beyond_ct = false;
  std::vector<std::string> gaps, overlaps, wrong_angles;  ///< Sentences, as in BeamCheck.
};

/// The size of a probable cause, as in ProbableCause.
struct CauseEstimate {
  std::optional<double> output_percent, leaf_offset_mm;
  std::string bank;
  std::optional<Vec3> shift_mm;
  std::optional<int> beam;
};

struct Outcome {
  std::string failure;                     ///< Why there are no figures.
  std::optional<Measurement> measurement;  ///< Absent if the images can be judged in 2D only.
  bool in_air = false;
  std::vector<BeamFigures> beams;
  std::string cause, evidence;  ///< The probable cause of a difference in the images.
  CauseEstimate estimate;
  std::vector<std::string> notes;
  std::string device, software;
};

}  // namespace epidwatch
