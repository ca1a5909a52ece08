#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/plan.h"

namespace epidwatch {

/// A function given by points with ascending x: linear between them, and level beyond the ends.
struct Curve {
  std::vector<std::array<double, 2>> points;

  /// `otherwise` if there are no points.
  double at(double x, double otherwise = 0) const;
  /// For x in degrees, 0 to 360, joined round the circle. 0 if there are no points.
  double at_angle(double angle_deg) const;
};

struct Gaussian {
  double sigma_mm = 0, weight = 0;
};

/// What a physicist states about the imager. Lengths are at the panel.
struct PanelSettings {
  /// These four apply only where an image's header is silent.
  std::optional<int> polarity;
  std::optional<double> pixel_mm, sid_mm;
  bool centred = false;  ///< The middle of the image is the origin of the receptor.

  double dark_value = 0;           ///< The rescaled pixel value of no radiation.
  Curve flood_profile;             ///< The beam profile that a flood field divided out, by distance from the middle.
  std::vector<float> sensitivity;  ///< Of each pixel, row by row. 0 marks a dead pixel. Empty if all are alike.
  int sensitivity_columns = 0;
  std::vector<std::array<int, 2>> dead_pixels;  ///< Column and row, from 0.
  Curve offset_x_mm, offset_y_mm;               ///< The panel's true place less its stated one, by gantry angle.
  Curve ghosting;                               ///< Relative signal per MU, by the beam's MU.
  Curve arm_backscatter;                        ///< The part of the signal that the arm sends back, by Y.
  double arm_sigma_mm = 30;                     ///< How far that part spreads.
};

/// What a physicist states about the leaves. The defaults are typical of rounded tungsten leaves at 6 MV.
struct LeafSettings {
  double transmission = 0.015;
  double gap_mm = 1.4;       ///< The dosimetric leaf gap: each tip lets through half of it.
  double tongue_mm = 0.3;    ///< How far an exposed leaf side shades its neighbour's track.
  double distance_mm = 500;  ///< From the source.
};

/// The beam before the patient, in the signal that it would give on a panel without glare.
struct HeadModel {
  Curve signal_per_mu;                              ///< Of the focal spot, by distance off axis at the isocentre.
  std::array<double, 2> penumbra_mm{};              ///< Standard deviation of an edge along X and Y, at the isocentre.
  std::vector<Gaussian> extra_focal;                ///< Widths in their own plane, weights relative to the focal spot.
  double extra_focal_distance_mm = 100;             ///< From the source.
  std::array<double, 2> jaw_distance_mm{400, 320};  ///< Effective, of the X and the Y jaws from the source.
};

/// One width of the patient's scatter at the panel.
struct ScatterTerm {
  double angle_rad = 0;
  /// Scatter over primary behind t decimetres of water is t (c[0] + c[1] t / (1 + t) + c[2] t).
  std::array<double, 3> coefficients{};
};

/// The factor 1 + c[0] r + c[1] r^2 + c[2] r^3, at r decimetres off axis.
using OffAxis = std::array<double, 3>;

/// exp(-per_mm u / (1 + hardening_per_mm u)), where u is the path in water times the softening.
struct Attenuation {
  double per_mm = 0, hardening_per_mm = 0;
  OffAxis softening{};
};

/// From the beam before the patient to the image.
struct TransitModel {
  double sid_mm = 0;            ///< Signals are scaled to this distance.
  std::string signal_unit;      ///< RescaleType of the commissioning images.
  std::vector<Gaussian> glare;  ///< Widths at the panel. The rest of the signal stays in its pixel.
  Attenuation attenuation;
  /// The part of the signal that comes from soft photons, to which the panel over-responds, and their attenuation.
  double soft_part = 0, soft_per_mm = 0;
  std::vector<ScatterTerm> scatter;
  /// Softer rays scatter more: by this part at 1 dm off axis, and with the square of that distance.
  double scatter_off_axis = 0;
};

/// Energy that travels along one step of the beam's lattice, and along all its mirror images about the beam axis.
struct Cone {
  std::array<int, 3> step{};  ///< Two across the beam, each 0 to 2, then one along it, -8 to 8.
  double range_mm = 0;        ///< In water, to 1/e.
  double weight = 0;
};

/// From the beam before the patient to dose.
struct DoseModel {
  double gy_per_signal = 0;
  OffAxis off_axis{};  ///< Of dose per signal.
  Attenuation attenuation;
  /// The variance by which an edge is wider in an image than in the patient: the panel blurs, and is further away.
  double sharpening_mm2 = 0;
  std::vector<Cone> fine_cones;    ///< Electrons, and photons that barely turn.
  std::vector<Cone> coarse_cones;  ///< The other scattered photons.
};

/// One machine at one energy and fluence mode, with its imager. docs/commissioning.md describes each value.
struct BeamModel {
  std::string machine;
  double energy_mv = 0;
  std::string fluence_mode;  ///< Empty for the standard mode.
  double sad_mm = 0;

  PanelSettings panel;
  LeafSettings leaves;
  Curve couch_mm;                                ///< The water-equivalent path through the couch, by gantry angle.
  Curve density;                                 ///< Relative to water, by HU, for planning CTs.
  std::map<std::string, Curve> scanner_density;  ///< The same for scanners with a table of their own.

  HeadModel head;
  TransitModel transit;
  DoseModel dose;
};

/// Such as "LINAC1, 6 MV FFF".
std::string beam_kind_name(const std::string& machine, double energy_mv, const std::string& fluence_mode);

/// Whether the model is of the beam's machine, energy and fluence mode. Letter case does not matter.
bool commissioned_for(const BeamModel& model, const Beam& beam);

}  // namespace epidwatch
