#include <algorithm>
#include <ctime>

#include "dicom/objects.h"

namespace epidwatch {
namespace {

namespace chrono = std::chrono;

bool all_digits(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

/// A zone is written as +HHMM or -HHMM, and by some with a colon.
std::optional<chrono::minutes> utc_offset(std::string zone) {
  std::erase(zone, ':');
  if (zone.size() != 5 || (zone[0] != '+' && zone[0] != '-') || !all_digits(zone.substr(1))) return {};
  const int hours = std::stoi(zone.substr(1, 2)), minutes = std::stoi(zone.substr(3, 2));
  if (hours > 14 || minutes > 59) return {};
  return chrono::minutes((zone[0] == '-' ? -1 : 1) * (60 * hours + minutes));
}

/// A moment as it is written.
struct Stamp {
  std::string date, time, zone;
};

/// YYYYMMDD and HHMMSS.FFFFFF, of which the time may stop early. Older writers put dots and colons between the parts.
std::optional<Time> moment(Stamp stamp) {
  auto& [date, time, zone] = stamp;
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

Stamp stamp_of(const Item& data, const Item& item, const DcmTagKey& date, const DcmTagKey& time) {
  return {item.text(date), item.text(time), data.text(DCM_TimezoneOffsetFromUTC)};
}

/// AcquisitionDateTime joins date, time and an optional zone.
Stamp acquisition_stamp(const Item& data) {
  Stamp parts = stamp_of(data, data, DCM_AcquisitionDate, DCM_AcquisitionTime);
  const std::string joined = data.text(DCM_AcquisitionDateTime);
  const std::size_t zone = std::min(joined.find_first_of("+-"), joined.size());
  if (zone < 8 || (!parts.date.empty() && !parts.time.empty())) return parts;
  return {joined.substr(0, 8), joined.substr(8, zone - 8), zone < joined.size() ? joined.substr(zone) : parts.zone};
}

}  // namespace

std::optional<Time> time_from(const Item& data, const Item& item, const DcmTagKey& date, const DcmTagKey& time) {
  return moment(stamp_of(data, item, date, time));
}

Identity identity_from(const Item& data) {
  const std::array stamps{acquisition_stamp(data), stamp_of(data, data, DCM_ContentDate, DCM_ContentTime),
                          stamp_of(data, data, DCM_SeriesDate, DCM_SeriesTime),
                          stamp_of(data, data, DCM_InstanceCreationDate, DCM_InstanceCreationTime)};
  // Midnight would part an object from its session, and join two sessions of one day. So a date without a time takes
  // the first time that the file gives for that day.
  const auto completed = [&](const Stamp& stamp) {
    const auto same_day = std::ranges::find_if(
        stamps, [&](const Stamp& other) { return other.date == stamp.date && !other.time.empty() && moment(other); });
    return moment(stamp.time.empty() && same_day != stamps.end() ? *same_day : stamp);
  };
  return {.sop_uid = data.text(DCM_SOPInstanceUID),
          .series_uid = data.text(DCM_SeriesInstanceUID),
          .study_uid = data.text(DCM_StudyInstanceUID),
          .patient_id = data.text(DCM_PatientID),
          .patient_name = data.text(DCM_PatientName),
          .frame_uid = data.text(DCM_FrameOfReferenceUID),
          .content_time = completed(stamps[1]),
          .acquisition_time = completed(stamps[0]),
          .series_time = completed(stamps[2]),
          .creation_time = completed(stamps[3])};
}

}  // namespace epidwatch
