#include "daemon/course/ct_choice.h"

#include <fmt/core.h>

#include <algorithm>

namespace epidwatch {
namespace {

constexpr std::chrono::hours oldest_scan{12};

const Identity& identity_of(const Objects& series) { return series.front()->facts.identity; }

Time scan_time(const Objects& series) {
  Time first = Time::max();
  for (const StoredObject* slice : series) first = std::min(first, treatment_time(*slice).value_or(Time::max()));
  return first;
}

std::vector<double> slice_positions_mm(const Objects& series) {
  std::vector<double> positions(series.size());
  std::ranges::transform(series, positions.begin(),
                         [](const StoredObject* slice) { return slice->facts.ct->position_mm; });
  std::ranges::sort(positions);
  return positions;
}

bool is_whole(const Objects& series) { return series.size() > 1 && !first_hole(slice_positions_mm(series)); }

bool reaches(const Objects& series, const StructureSetFacts& contours) {
  const std::vector<double> at = slice_positions_mm(series);
  const double half_gap = (at.back() - at.front()) / double(at.size() - 1) / 2;
  return contours.lowest_mm == contours.highest_mm ||
         (at.front() <= contours.lowest_mm + half_gap && at.back() >= contours.highest_mm - half_gap);
}

/// The series that the structures were drawn on. If they name none, the oldest in the plan's frame.
const Objects* planning_series(const PlanEntry& plan, const Catalogue& catalogue) {
  const std::string named = plan.structure_set ? plan.structure_set->facts.structure_set->ct_series_uid : "";
  const Objects* found = nullptr;
  for (const auto& [uid, series] : catalogue.ct_series) {
    const Identity& identity = identity_of(series);
    const bool fits = named.empty() ? !plan.frame_uid.empty() && identity.frame_uid == plan.frame_uid : uid == named;
    if (fits && contradiction(identity, plan).empty() && (!found || scan_time(series) < scan_time(*found))) {
      found = &series;
    }
  }
  return found;
}

/// Takes the latest registration of both frames: that is the match which the couch was moved by.
void register_scan(const std::string& scan_frame, const PlanEntry& plan, const Catalogue& catalogue, CtChoice& choice) {
  for (const StoredObject* object : catalogue.registrations) {
    const Identity& identity = object->facts.identity;
    const auto from = [&](const std::string& frame) -> std::optional<RigidTransform> {
      const auto& frames = object->facts.registration->frames;
      const auto found = std::ranges::find(frames, frame, &RegisteredFrame::frame_uid);
      if (found != frames.end()) return found->to_registration;
      return frame == identity.frame_uid ? std::optional(RigidTransform{}) : std::nullopt;
    };
    const auto from_scan = from(scan_frame), from_plan = from(plan.frame_uid);
    const auto order = [](const StoredObject* of) { return std::pair(treatment_time(*of), of->file); };
    if (!from_scan || !from_plan || conflict(identity.patient_id, plan.patient_id)) continue;
    if (choice.registration && order(object) < order(choice.registration)) continue;
    choice.registration = object;
    choice.day_to_plan = inverse(*from_plan) * *from_scan;
  }
}

}  // namespace

CtChoice choose_ct(const PlanEntry& plan, const Catalogue& catalogue, Time treated,
                   std::optional<Time> previous_fraction) {
  CtChoice choice{.planning = planning_series(plan, catalogue)};
  if (!choice.planning) return {.missing = "the planning CT"};
  if (!is_whole(*choice.planning) ||
      (plan.structure_set && !reaches(*choice.planning, *plan.structure_set->facts.structure_set))) {
    return {.missing = "slices of the planning CT"};
  }

  Time latest = std::max(treated - oldest_scan, previous_fraction.value_or(Time::min()));
  for (const auto& [uid, series] : catalogue.ct_series) {
    const Time time = scan_time(series);
    // A single slice is a scout view.
    if (&series == choice.planning || series.size() == 1 || time <= latest || time > treated) continue;
    if (conflict(identity_of(series).patient_id, plan.patient_id)) continue;
    latest = time;
    choice.of_the_day = &series;
  }
  if (!choice.of_the_day) return choice;

  const std::string& frame = identity_of(*choice.of_the_day).frame_uid;
  if (frame != plan.frame_uid) register_scan(frame, plan, catalogue, choice);
  if (frame.empty() || (frame != plan.frame_uid && !choice.registration)) {
    choice.of_the_day = nullptr;
    choice.note = fmt::format("the CT of {} was not used: no registration links it to the plan", local_text(latest));
  } else if (!is_whole(*choice.of_the_day)) {
    choice.missing = "slices of the CT of " + local_text(latest);
  }
  return choice;
}

}  // namespace epidwatch
