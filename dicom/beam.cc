#include <algorithm>

#include "dicom/objects.h"
#include "volume/number_text.h"

namespace epidwatch {
namespace {

constexpr int max_devices = 8, max_leaf_pairs = 250;

/// A collimator, with the name by which control points refer to it.
struct Device {
  std::string type;
  Collimator collimator;

  std::size_t positions() const { return 2 * (std::max<std::size_t>(collimator.boundaries_mm.size(), 2) - 1); }
};

/// Writers use X and ASYMX for the same jaws within one beam.
std::string device_type(const Item& item) {
  const std::string type = item.code(DCM_RTBeamLimitingDeviceType);
  return type.starts_with("ASYM") ? type.substr(4) : type;
}

Device device_from(const Item& item) {
  Device device{device_type(item)};
  const bool leaves = device.type.starts_with("MLCX") || device.type.starts_with("MLCY");
  if (!leaves && device.type != "X" && device.type != "Y") {
    refuse("{} is {}, which is neither jaws nor leaves", tag_name(DCM_RTBeamLimitingDeviceType), excerpt(device.type));
  }
  device.collimator.axis = device.type[leaves ? 3 : 0] == 'Y' ? 1 : 0;
  if (!leaves) return device;
  const int pairs = item.required_integer(DCM_NumberOfLeafJawPairs);
  if (pairs < 1 || pairs > max_leaf_pairs) refuse("it has {} leaf pairs; 1 to {} are read", pairs, max_leaf_pairs);
  auto& boundaries_mm = device.collimator.boundaries_mm;
  boundaries_mm = item.numbers(DCM_LeafPositionBoundaries, pairs + 1);
  if (boundaries_mm.empty() || !std::ranges::is_sorted(boundaries_mm)) {
    refuse("{} of {} are missing or do not ascend", tag_name(DCM_LeafPositionBoundaries), device.type);
  }
  return device;
}

/// Two layers of leaves may share one type. They are then told apart by their order and their number of leaves.
void update_positions(const Item& item, const std::vector<Device>& devices, ControlPoint& point) {
  std::vector<bool> given(devices.size());
  for (const Item& entry : item.items(DCM_BeamLimitingDevicePositionSequence)) {
    const std::string type = device_type(entry);
    std::vector<double> positions_mm = entry.numbers(DCM_LeafJawPositions);
    if (positions_mm.empty()) continue;
    std::size_t d = 0;
    while (d < devices.size() &&
           (given[d] || devices[d].type != type || devices[d].positions() != positions_mm.size())) {
      ++d;
    }
    if (d == devices.size()) {
      refuse("its {} {} for {} fit nothing in {}", positions_mm.size(), tag_name(DCM_LeafJawPositions), excerpt(type),
             tag_name(DCM_BeamLimitingDeviceSequence));
    }
    given[d] = true;
    point.positions_mm[d] = std::move(positions_mm);
  }
}

void update_angles(const Item& item, ControlPoint& point) {
  point.gantry_deg = item.number(DCM_GantryAngle).value_or(point.gantry_deg);
  point.collimator_deg = item.number(DCM_BeamLimitingDeviceAngle).value_or(point.collimator_deg);
  point.couch_deg = item.number(DCM_PatientSupportAngle).value_or(point.couch_deg);
  if (const std::string direction = item.code(DCM_GantryRotationDirection); !direction.empty()) {
    point.gantry_direction = direction == "CW" ? 1 : direction == "CC" || direction == "CCW" ? -1 : 0;
  }
}

/// Sets the weights of the beam's control points, as parts of the whole.
void read_weights(const Item& item, const std::vector<Item>& points, Beam& beam) {
  std::vector<double> weights;
  for (const Item& point : points) {
    if (const auto weight = point.number(DCM_CumulativeMetersetWeight)) weights.push_back(*weight);
  }
  if (weights.size() != points.size() || weights.back() == 0) {
    beam.control_points.back().weight = 1;  // With two control points, that is the only possibility.
    if (points.size() != 2) beam.unstated.push_back(tag_name(DCM_CumulativeMetersetWeight));
    return;
  }
  const double whole = weights.back(), rounding = 1e-4 * std::abs(whole);
  if (const auto final = item.number(DCM_FinalCumulativeMetersetWeight); final && std::abs(*final - whole) > rounding) {
    refuse("{} is {}, but the last control point's weight is {}", tag_name(DCM_FinalCumulativeMetersetWeight), *final,
           whole);
  }
  double reached = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] < reached - rounding) {
      refuse("{} falls from {} to {} at control point {}", tag_name(DCM_CumulativeMetersetWeight), reached, weights[i],
             i);
    }
    reached = std::max(reached, weights[i]);
    beam.control_points[i].weight = std::min(reached / whole, 1.0);
  }
}

void read_control_points(const Item& item, Beam& beam) {
  const std::vector<Item> points = item.items(DCM_ControlPointSequence, max_control_points);
  if (const auto stated = item.integer(DCM_NumberOfControlPoints); stated && std::size_t(*stated) != points.size()) {
    refuse("{} is {}, but there are {}; export the plan again", tag_name(DCM_NumberOfControlPoints), *stated,
           points.size());
  }
  if (points.empty()) return;
  beam.energy_mv = points.front().number(DCM_NominalBeamEnergy).value_or(0);
  beam.isocentre_mm = points.front().point(DCM_IsocenterPosition);
  for (const DcmTagKey& angle : {DCM_GantryAngle, DCM_BeamLimitingDeviceAngle, DCM_PatientSupportAngle}) {
    if (!points.front().has(angle)) beam.unstated.push_back(tag_name(angle));
  }

  std::vector<Device> devices;
  for (const Item& device : item.items(DCM_BeamLimitingDeviceSequence, max_devices))
    devices.push_back(device_from(device));
  ControlPoint point{.positions_mm = std::vector<std::vector<double>>(devices.size())};
  for (std::size_t i = 0; i < points.size(); ++i) {
    about(fmt::format("control point {}", i), [&] {
      update_angles(points[i], point);
      update_positions(points[i], devices, point);
    });
    beam.control_points.push_back(point);
  }
  // A device that is declared and never positioned takes no part in the beam.
  for (std::size_t d = devices.size(); d-- > 0;) {
    if (!beam.control_points.front().positions_mm[d].empty()) {
      beam.collimators.insert(beam.collimators.begin(), devices[d].collimator);
    } else if (point.positions_mm[d].empty()) {
      for (ControlPoint& each : beam.control_points) each.positions_mm.erase(each.positions_mm.begin() + d);
    } else {
      refuse("the first control point has no {} for {}", tag_name(DCM_LeafJawPositions), devices[d].type);
    }
  }
  if (beam.collimators.empty()) beam.unstated.push_back(tag_name(DCM_LeafJawPositions));
  read_weights(item, points, beam);
}

std::string fluence_mode(const Item& item) {
  const auto modes = item.items(DCM_PrimaryFluenceModeSequence);
  if (modes.empty() || modes.front().code(DCM_FluenceMode) != "NON_STANDARD") return "";
  const std::string name = modes.front().code(DCM_FluenceModeID);
  return name.empty() ? "NON_STANDARD" : name;
}

}  // namespace

Beam beam_from(const Item& item) {
  Beam beam{.number = item.required_integer(DCM_BeamNumber),
            .name = item.text(DCM_BeamName),
            .machine = item.text(DCM_TreatmentMachineName),
            .treatment = delivers_treatment(item),
            .radiation = item.code(DCM_RadiationType),
            .fluence_mode = fluence_mode(item)};
  about(fmt::format("beam {}", beam.number), [&] {
    if (const auto sad_mm = item.number(DCM_SourceAxisDistance); sad_mm > 0) beam.sad_mm = sad_mm;
    for (const auto& [sequence, name] : {std::pair{DCM_WedgeSequence, "wedge"},
                                         {DCM_BlockSequence, "block"},
                                         {DCM_CompensatorSequence, "compensator"},
                                         {DCM_ReferencedBolusSequence, "bolus"},
                                         {DCM_ApplicatorSequence, "applicator"}}) {
      if (!item.items(sequence).empty()) beam.accessories.emplace_back(name);
    }
    read_control_points(item, beam);
  });
  return beam;
}

}  // namespace epidwatch
