#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/identity.h"
#include "volume/vec3.h"

namespace epidwatch {

/// A pair of jaws, or one layer of leaves.
struct Collimator {
  int axis = 0;                       ///< It moves along the collimator's X (0) or Y (1).
  std::vector<double> boundaries_mm;  ///< Edges of the leaf pairs at the isocentre. Empty for jaws.
};

/// Complete: what the file gives only where it changes is carried forward. Angles follow IEC 61217.
struct ControlPoint {
  double weight = 0;  ///< The part of the beam's MU given so far, 0 to 1.
  double gantry_deg = 0, collimator_deg = 0, couch_deg = 0;
  int gantry_direction = 0;  ///< Towards the next control point: +1 clockwise, -1 anticlockwise, 0 still.
  /// For each of the beam's collimators, bank 1 and then bank 2, at the isocentre.
  std::vector<std::vector<double>> positions_mm;
};

/// A couch that is this near its planned angle was turned to put the patient where the plan has them.
inline constexpr double couch_correction_deg = 3.5;

/// The shorter way from one angle to another: -180 to 180, positive towards higher angles.
double turn_deg(double from_deg, double to_deg);
/// The way that the gantry takes between neighbouring control points. Positive is clockwise.
double gantry_turn_deg(const ControlPoint& from, const ControlPoint& to);

struct Beam {
  int number = 0;
  std::string name, machine;
  bool treatment = true;         ///< False for set-up and imaging beams.
  std::string radiation;         ///< PHOTON, ELECTRON, ...
  double energy_mv = 0;          ///< 0 where absent.
  std::string fluence_mode;      ///< Empty for the standard mode, else such as FFF.
  std::string patient_position;  ///< HFS, FFP, ... Empty where absent.
  std::optional<double> sad_mm;
  std::optional<Vec3> isocentre_mm;
  /// What no beam model covers: a "wedge", "block" or "bolus", a "moving isocentre", and the like.
  std::vector<std::string> accessories;
  std::vector<Collimator> collimators;
  std::vector<ControlPoint> control_points;
  /// Angles, weights and apertures that the file leaves out, by attribute name. They read as 0 or empty, so a beam
  /// with any serves to compare doses but not to calculate one.
  std::vector<std::string> unstated;
};

struct PlannedBeam {
  int number = 0;
  std::optional<double> mu;  ///< In one fraction.
};

struct FractionGroup {
  int number = 0;
  std::optional<int> fractions;    ///< Positive.
  std::vector<PlannedBeam> beams;  ///< Its treatment beams, ascending. Set-up beams are left out.
};

struct RelatedPlan {
  std::string uid;
  std::string relationship;  ///< PREDECESSOR, PRIOR, VERIFIED_PLAN, ...
};

/// All of a plan but its beams.
struct PlanOutline {
  std::string label;
  std::string intent, approval;    ///< PlanIntent and ApprovalStatus.
  std::vector<std::string> sites;  ///< Treatment sites, and the descriptions of target dose references.
  std::string structure_set_uid;
  std::vector<RelatedPlan> related;
  std::vector<FractionGroup> groups;
};

/// What an object made from a plan must repeat, as DICOM spells it, to be filed with the same patient and study.
struct StudyDetails {
  std::string birth_date, sex, patient_id_issuer;
  std::string date, time, id, accession_number, referring_physician;
};

struct Plan {
  Identity identity;
  PlanOutline outline;
  std::vector<Beam> beams;
  StudyDetails study;
};

}  // namespace epidwatch
