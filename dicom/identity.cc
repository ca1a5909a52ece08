#include <algorithm>
#include <ctime>

#include "dicom/objects.h"

namespace epidwatch {
namespace {

namespace chrono = std::chrono;

bool all_digits(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

/// A zone is written as +HHMM or -HHMM.
std::optional<chrono::minutes> utc_offset(const std::string& zone) {
  if (zone.size() != 5 || (zone[0] != '+' && zone[0] != '-') || !all_digits(zone.substr(1))) return {};
  const chrono::minutes offset(60 * std::stoi(zone.substr(1, 2)) + std::stoi(zone.substr(3, 2)));
  return zone[0] == '-' ? -offset : offset;
}

/// YYYYMMDD and HHMMSS.FFFFFF, of which the time may stop early. Older writers put dots and colons between the parts.
std::optional<Time> moment(std::string date, std::string time, const std::string& zone) {
  std::erase_if(date, [](char c) { return c == '.' || c == '-'; });
  std::erase(time, ':');
  const std::size_t point = std::min(time.find('.'), time.size());
  const std::string part_of_second = time.substr(std::min(point + 1, time.size()));
  time.resize(point);
  if (date.size() != 8 || time.size() > 6 || time.size() % 2 != 0 || !all_digits(date + time + part_of_second))
    return {};
  time.resize(6, '0');
  const auto field = [](const std::string& text, int at, int digits = 2) { return std::stoi(text.substr(at, digits)); };
  const int year = field(date, 0, 4), month = field(date, 4), day = field(date, 6);
  const int hour = field(time, 0), minute = field(time, 2), second = field(time, 4);
  const chrono::year_month_day civil = chrono::year(year) / month / day;
  if (!civil.ok() || hour > 23 || minute > 59 || second > 60) return {};
  const chrono::milliseconds rest(field(part_of_second + "000", 0, 3));
  if (const auto offset = utc_offset(zone)) {
    return chrono::sys_days(civil) + chrono::seconds(3600 * hour + 60 * minute + second) - *offset + rest;
  }
  std::tm local{.tm_sec = second,
                .tm_min = minute,
                .tm_hour = hour,
                .tm_mday = day,
                .tm_mon = month - 1,
                .tm_year = year - 1900,
                .tm_isdst = -1};
  return Time(chrono::seconds(std::mktime(&local))) + rest;
}

/// AcquisitionDateTime joins date, time and an optional zone.
std::optional<Time> acquisition_time(const Item& data) {
  const std::string joined = data.text(DCM_AcquisitionDateTime);
  const std::size_t zone = std::min(joined.find_first_of("+-"), joined.size());
  if (zone < 8 || (data.has(DCM_AcquisitionDate) && data.has(DCM_AcquisitionTime))) {
    return time_from(data, data, DCM_AcquisitionDate, DCM_AcquisitionTime);
  }
  return moment(joined.substr(0, 8), joined.substr(8, zone - 8),
                zone < joined.size() ? joined.substr(zone) : data.text(DCM_TimezoneOffsetFromUTC));
}

}  // namespace

std::optional<Time> time_from(const Item& data, const Item& item, const DcmTagKey& date, const DcmTagKey& time) {
  return moment(item.text(date), item.text(time), data.text(DCM_TimezoneOffsetFromUTC));
}

Identity identity_from(const Item& data) {
  return {.sop_uid = data.text(DCM_SOPInstanceUID),
          .series_uid = data.text(DCM_SeriesInstanceUID),
          .study_uid = data.text(DCM_StudyInstanceUID),
          .patient_id = data.text(DCM_PatientID),
          .patient_name = data.text(DCM_PatientName),
          .frame_uid = data.text(DCM_FrameOfReferenceUID),
          .content_time = time_from(data, data, DCM_ContentDate, DCM_ContentTime),
          .acquisition_time = acquisition_time(data),
          .series_time = time_from(data, data, DCM_SeriesDate, DCM_SeriesTime),
          .creation_time = time_from(data, data, DCM_InstanceCreationDate, DCM_InstanceCreationTime)};
}

}  // namespace epidwatch
