#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

/// DICOM in implicit VR little endian, spelled out without DCMTK, with the tags as the standard prints them.
namespace epidwatch::encoded {

using Attributes = std::map<std::uint32_t, std::string>;

inline std::string words(const std::vector<int>& values) {
  std::string bytes;
  for (const int value : values) bytes += {char(value & 0xff), char(value >> 8 & 0xff)};
  return bytes;
}

inline std::string element(std::uint32_t tag, std::string value) {
  if (value.size() % 2 != 0) value += ' ';
  return words({int(tag >> 16), int(tag & 0xffff), int(value.size() & 0xffff), int(value.size() >> 16)}) + value;
}

inline std::string bytes_of(const Attributes& attributes) {
  std::string bytes;
  for (const auto& [tag, value] : attributes) bytes += element(tag, value);
  return bytes;
}

inline std::string sequence(const std::vector<Attributes>& items) {
  std::string bytes;
  for (const Attributes& item : items) bytes += element(0xfffee000, bytes_of(item));
  return bytes;
}

inline Attributes with(const Attributes& base, Attributes changes) {
  changes.insert(base.begin(), base.end());
  return changes;
}

enum Tag : std::uint32_t {
  character_set = 0x00080005,
  image_type = 0x00080008,
  sop_class = 0x00080016,
  sop_uid = 0x00080018,
  acquisition_date = 0x00080022,
  content_date = 0x00080023,
  acquisition_date_time = 0x0008002a,
  content_time = 0x00080033,
  modality = 0x00080060,
  manufacturer = 0x00080070,
  zone = 0x00080201,
  patient_name = 0x00100010,
  patient_id = 0x00100020,
  kvp = 0x00180060,
  position = 0x00200032,
  orientation = 0x00200037,
  frame_uid = 0x00200052,
  elekta_factor = 0x00211002,
  frames = 0x00280008,
  rows = 0x00280010,
  columns = 0x00280011,
  spacing = 0x00280030,
  bits_allocated = 0x00280100,
  bits_stored = 0x00280101,
  is_signed = 0x00280103,
  padding = 0x00280120,
  intensity_sign = 0x00281041,
  intercept = 0x00281052,
  slope = 0x00281053,
  rescale_type = 0x00281054,
  modality_lut = 0x00283000,
  referenced_frame = 0x00081160,
  panel_spacing = 0x30020011,
  exposures = 0x30020030,
  exposure_mu = 0x30020032,
  dose_units = 0x30040002,
  offsets = 0x3004000c,
  scaling = 0x3004000e,
  session_beams = 0x30080020,
  rois = 0x30060020,
  roi_number = 0x30060022,
  roi_frame = 0x30060024,
  roi_name = 0x30060026,
  roi_contours = 0x30060039,
  contours = 0x30060040,
  contour_type = 0x30060042,
  contour_points = 0x30060046,
  contour_data = 0x30060050,
  referenced_roi = 0x30060084,
  fraction_groups = 0x300a0070,
  group_number = 0x300a0071,
  fractions = 0x300a0078,
  meterset = 0x300a0086,
  beams = 0x300a00b0,
  devices = 0x300a00b6,
  device_type = 0x300a00b8,
  leaf_pairs = 0x300a00bc,
  leaf_boundaries = 0x300a00be,
  beam_number = 0x300a00c0,
  delivery_type = 0x300a00ce,
  wedge_count = 0x300a00d0,
  final_weight = 0x300a010e,
  control_point_count = 0x300a0110,
  control_points = 0x300a0111,
  energy = 0x300a0114,
  device_positions = 0x300a011a,
  leaf_positions = 0x300a011c,
  gantry = 0x300a011e,
  gantry_direction = 0x300a011f,
  collimator = 0x300a0120,
  couch = 0x300a0122,
  eccentric_angle = 0x300a0125,
  isocentre = 0x300a012c,
  weight = 0x300a0134,
  referenced_plans = 0x300c0002,
  referenced_beams = 0x300c0004,
  referenced_beam = 0x300c0006,
  referenced_groups = 0x300c0020,
  pixels = 0x7fe00010,
};

/// Three columns and one row of 16 bits.
inline Attributes picture(const std::string& kind, const std::vector<int>& values) {
  return {{sop_uid, "1.2.34"},
          {modality, kind},
          {patient_id, "P1"},
          {frame_uid, "1.2.56"},
          {position, R"(10\20\30)"},
          {orientation, R"(1\0\0\0\1\0)"},
          {rows, words({1})},
          {columns, words({3})},
          {spacing, R"(3\2)"},
          {frames, std::to_string(values.size() / 3)},
          {bits_allocated, words({16})},
          {pixels, words(values)}};
}

inline Attributes dose() {
  return with(picture("RTDOSE", {1, 2, 3, 4, 5, 60000}), {{dose_units, "GY"}, {offsets, R"(0\4)"}, {scaling, "0.5"}});
}

inline Attributes ct() { return with(picture("CT", {0, 1024, 2000}), {{slope, "1"}, {intercept, "-1024"}}); }

inline Attributes contour() {
  return {{contour_type, "CLOSED_PLANAR"}, {contour_points, "3"}, {contour_data, R"(0\0\5\10\0\5\0\-2.5\5)"}};
}

inline Attributes structures(const std::vector<Attributes>& outlines = {contour()}) {
  return {{modality, "RTSTRUCT"},
          {rois, sequence({{{roi_number, "7"}, {roi_frame, "1.2.56"}, {roi_name, "PTV"}}})},
          {roi_contours, sequence({{{contours, sequence(outlines)}, {referenced_roi, "7"}}})}};
}

inline Attributes positions(const std::string& type, const std::string& values) {
  return {{device_type, type}, {leaf_positions, values}};
}

/// An arc with Y jaws, two layers of leaves that share a type, and X jaws that are never positioned.
inline std::vector<Attributes> arc_points() {
  return {{{weight, "0"},
           {gantry, "350"},
           {gantry_direction, "CW"},
           {collimator, "30"},
           {couch, "5"},
           {device_positions, sequence({positions("ASYMY", R"(-9\9)"), positions("MLCX", R"(-1\-2\1\2)"),
                                        positions("MLCX", R"(-3\3)")})}},
          {{weight, "25"}, {gantry, "0"}, {device_positions, sequence({positions("MLCX", R"(-4\4)")})}},
          {{weight, "100"}, {gantry, "10"}, {gantry_direction, "NONE"}}};
}

inline Attributes arc(const std::vector<Attributes>& points = arc_points()) {
  return {{beam_number, "4"},
          {final_weight, "100"},
          {control_point_count, std::to_string(points.size())},
          {control_points, sequence(points)},
          {devices, sequence({{{device_type, "X"}},
                              {{device_type, "Y"}},
                              {{device_type, "MLCX"}, {leaf_pairs, "2"}, {leaf_boundaries, R"(-5\0\5)"}},
                              {{device_type, "MLCX"}, {leaf_pairs, "1"}, {leaf_boundaries, R"(-2\2)"}}})}};
}

inline Attributes plan(const std::vector<Attributes>& plan_beams = {arc()},
                       const std::vector<Attributes>& given = {{{referenced_beam, "4"}, {meterset, "200"}}}) {
  return {{modality, "RTPLAN"},
          {fraction_groups, sequence({{{group_number, "1"}, {fractions, "5"}, {referenced_beams, sequence(given)}}})},
          {beams, sequence(plan_beams)}};
}

}  // namespace epidwatch::encoded
