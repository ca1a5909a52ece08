#include "daemon/worker/compare.h"

#include <algorithm>

#include "daemon/worker/from_images.h"
#include "dicom/read.h"
#include "model/serial.h"
#include "reconstruct/beam_sum.h"

namespace epidwatch {
namespace {

/// The planned doses that are kept, besides the latest, may have this many voxels.
constexpr std::size_t kept_voxels = 2'000'000;

Volume sum_of(const std::vector<DoseTerm>& terms) {
  std::vector<Volume> doses;
  for (const DoseTerm& term : terms) {
    Volume& dose = doses.emplace_back(read_dose(term.file).dose_gy);
    if (term.scale == 1) continue;
    for (float& gy : dose.values) gy = float(gy * term.scale);
  }
  return doses.size() == 1 ? std::move(doses.front()) : sum_doses(std::move(doses));
}

}  // namespace

const Comparer::Course& Comparer::course_of(const Comparison& comparison) {
  std::string key = to_json_text(Comparison{comparison.planned, comparison.structure_set, comparison.settings});
  if (const auto kept = std::ranges::find(courses_, key, &Course::key); kept != courses_.end()) {
    courses_.splice(courses_.begin(), courses_, kept);
    return courses_.front();
  }
  std::size_t voxels = 0;
  courses_.remove_if([&](const Course& course) { return (voxels += course.grid.voxels()) > kept_voxels; });

  return about("the planned dose", [&] {
    Volume planned = sum_of(comparison.planned);
    Grid grid = planned.grid;
    const StructureSet set =
        comparison.structure_set.empty() ? StructureSet{} : read_structure_set(comparison.structure_set);
    auto reference = std::make_unique<Reference>(std::move(planned), set.structures, comparison.settings);
    return std::cref(courses_.emplace_front(Course{std::move(key), std::move(grid), std::move(reference)}));
  });
}

Outcome Comparer::compare(const Comparison& comparison, Device device) {
  if (device == Device::cuda && !cuda_obstacle().empty()) throw DeviceError("CUDA cannot be used: " + cuda_obstacle());
  Outcome outcome;
  try {
    const Course& course = course_of(comparison);
    if (comparison.imaging) {
      outcome = compare_images(*comparison.imaging, *course.reference, course.grid, device);
    } else {
      outcome.measurement = course.reference->measure(sum_of(comparison.delivered), device);
      outcome.device = outcome.measurement->device;
    }
  } catch (const InputError& error) {
    outcome = {.failure = error.what()};
  }
  outcome.software = "epidwatch " EPIDWATCH_VERSION;
  return outcome;
}

}  // namespace epidwatch
