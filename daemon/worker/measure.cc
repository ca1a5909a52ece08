#include "daemon/worker/measure.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <mutex>

#include "daemon/worker/measure_judged.h"
#include "daemon/worker/measure_regions.h"
#include "daemon/worker/measure_targets.h"
#include "gamma/clusters.h"
#include "gamma/dose_range.h"
#include "gamma/search/survey.h"
#include "gamma/statistics.h"
#include "model/pattern.h"
#include "volume/error.h"
#include "volume/parallel.h"
#include "volume/resample.h"

namespace epidwatch {
namespace {

// Shares of the planned maximum.
constexpr double half_isodose = 0.5, target_isodose = 0.8, out_of_range_share = 0.1;
constexpr double least_divisor = 0.1;  // A relative difference where next to nothing is planned would be noise.

constexpr std::size_t most_clusters = 20;
constexpr int dvh_steps = 200;
constexpr double most_uncovered_cc = 1, most_uncovered_share = 0.05, least_judged_share = 0.1;  // Of a target.

/// All that follows from the planned dose alone.
struct Planned {
  Volume dose_gy;
  GammaCriteria criteria;
  double skin_mm = 0;
  double max_gy = 0;
  double scale_gy = 0;  ///< What the indicators take as the planned maximum: the normalisation dose if that is lower.
  Mask inside_half;
  std::vector<PlannedRegion> regions;
  std::size_t listed = 0;  ///< The regions that a measurement lists. An isodose that serves as the target comes after.
  TargetChoice targets;
  std::vector<Solid> outlines;  ///< Of the body.

  std::span<const PlannedRegion> regions_listed() const { return std::span(regions).first(listed); }

  /// Made when the first reconstructed dose needs it.
  const std::optional<Mask>& body() const {
    std::call_once(body_once, [&] {
      if (!outlines.empty()) body_mask = under_skin(outlines, dose_gy.grid, skin_mm);
    });
    return body_mask;
  }

  mutable std::once_flag body_once;
  mutable std::optional<Mask> body_mask;
};

GammaCriteria gamma_criteria(const Criteria& c) {
  return {c.dose_percent, c.dta_mm, c.local, c.cutoff_percent, c.max_gamma, c.dose_tolerance_gy, c.normalisation_gy};
}

GammaFigures gamma_figures(const GammaMap& map, const Mask* region) {
  const GammaStatistics s = gamma_statistics(map, region);
  return {s.points, s.uncovered, s.unproven, s.pass_rate_percent, s.mean, s.p99, s.max};
}

/// Gamma at the hottest voxel alone meets every refusal that the reference itself can cause.
void check_reference(const Planned& planned) {
  GammaCriteria hottest = planned.criteria;
  check_criteria(hottest);
  hottest.cutoff_percent = 100;
  if (hottest.normalisation_gy && planned.max_gy > 0) hottest.normalisation_gy = planned.max_gy;
  compute_gamma(planned.dose_gy, planned.dose_gy, hottest, Device::cpu);
}

void find_targets(Planned& planned, std::size_t structures) {
  std::vector<TargetCandidate> candidates;
  for (const PlannedRegion& region : std::span(planned.regions).first(structures)) {
    candidates.push_back({region.name, region.type, region.footprint.volume_cc == 0 && region.defect.empty(),
                          region.dvh.mean_gy() > half_isodose * planned.scale_gy});
  }
  planned.targets = choose_targets(candidates);
  if (!planned.targets.chosen.empty()) return;
  PlannedRegion isodose{.name = planned.targets.kind,
                        .metrics = {"D95"},
                        .footprint = footprint_at_least(planned.dose_gy, target_isodose * planned.scale_gy)};
  isodose.dvh = Dvh(isodose.footprint.cells, planned.dose_gy);
  planned.targets.chosen.push_back(planned.regions.size());
  planned.regions.push_back(std::move(isodose));
}

/// One delivered dose against the plan.
class Comparison {
 public:
  Comparison(const Planned& planned, const Volume& delivered_gy, const Volume* density, Device device)
      : planned_(planned), delivered_gy_(delivered_gy), grid_(planned.dose_gy.grid) {
    std::optional<Mask> mask;
    if (density != nullptr) {
      judged_ = judged_voxels(grid_, *density, planned.body(), planned.skin_mm, device);
      mask = Mask{{}, grid_.size(), judged_->values};
    }
    map_ = compute_gamma(planned.dose_gy, delivered_gy, planned.criteria, device, mask ? &*mask : nullptr);
  }

  Measurement measure() const {
    Measurement result{.planned_max_gy = planned_.max_gy,
                       .delivered_max_gy = search::survey(delivered_gy_.values).maximum,
                       .target_choice = planned_.targets.kind,
                       .device = std::string(device_name(map_.device))};
    const OutOfRange errors =
        out_of_range(planned_.dose_gy, delivered_gy_, planned_.criteria.dta_mm, out_of_range_share * planned_.scale_gy);
    const double dvh_step_gy = std::max(result.planned_max_gy, result.delivered_max_gy) / dvh_steps;
    const std::vector<std::size_t>& chosen = planned_.targets.chosen;
    result.structures.resize(planned_.regions.size());
    result.targets.resize(chosen.size());

    std::vector<std::function<void()>> tasks;
    tasks.emplace_back([&] { result.clusters = clusters(); });
    for (std::size_t r = 0; r < planned_.regions.size(); ++r) {
      tasks.emplace_back([&, r] {
        const PlannedRegion& region = planned_.regions[r];
        const DvhPair doses = compare_doses(region.footprint.cells, region.dvh, planned_.dose_gy, delivered_gy_,
                                            judged_ ? &*judged_ : nullptr);
        result.structures[r] = structure_figures(region, doses, dvh_step_gy);
        const auto target = std::ranges::find(chosen, r);
        if (target != chosen.end())
          result.targets[target - chosen.begin()] = target_figures(region, doses, errors.cold);
      });
    }
    tasks.emplace_back([&] { result.above_cutoff = gamma_figures(map_, nullptr); });
    tasks.emplace_back([&] { result.inside_half = gamma_figures(map_, &planned_.inside_half); });
    tasks.emplace_back([&] { add_hot_volume(errors.hot, result); });
    parallel_for(tasks.size(), [&](std::size_t task) { tasks[task](); });

    result.obstacles = obstacles(result);
    result.structures.resize(planned_.listed);
    return result;
  }

 private:
  bool is_judged(Vec3 position_mm) const {
    return !judged_ || value_at(*judged_, position_mm, Reach::faces).value_or(1) >= wholly_judged;
  }

  double divisor_gy(double planned_gy) const { return std::max(planned_gy, least_divisor * planned_.scale_gy); }

  StructureFigures structure_figures(const PlannedRegion& region, const DvhPair& doses, double dvh_step_gy) const {
    return {.name = region.name,
            .type = region.type,
            .margin_mm = region.margin_mm,
            .volume_cc = region.footprint.volume_cc,
            .outside_cc = outside_cc(region.footprint, region.dvh, doses),
            .left_out_cc = doses.left_out_cc,
            .defect = region.defect,
            .gamma = gamma_figures(map_, &region.footprint.mask),
            .planned = figures_of(doses.planned, region.metrics),
            .delivered = figures_of(doses.delivered, region.metrics),
            .dvh_step_gy = dvh_step_gy,
            .planned_dvh = doses.planned.curve(dvh_step_gy),
            .delivered_dvh = doses.delivered.curve(dvh_step_gy)};
  }

  double median_diff_percent(const Cells& all) const {
    const Cells kept = judged_ ? cells_at_least(all, *judged_, wholly_judged) : Cells{};
    constexpr float unknown = std::numeric_limits<float>::quiet_NaN();
    const Sampler planned(planned_.dose_gy, all.grid, unknown, Reach::faces);
    const Sampler delivered(delivered_gy_, all.grid, unknown, Reach::faces);
    const auto least_gy = float(divisor_gy(0));
    std::vector<float> planned_row(all.grid.size(0));
    const Dvh ratios(judged_ ? kept : all, [&](const Run& run, std::span<float> values) {
      planned.fill(run.first, std::span(planned_row).first(values.size()));
      delivered.fill(run.first, values);
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = 1 + (values[i] - planned_row[i]) / std::max(planned_row[i], least_gy);
      }
    });
    return ratios.volume_cc() > 0 ? 100 * (ratios.dose_to_percent(50) - 1) : 0;
  }

  TargetFigures target_figures(const PlannedRegion& region, const DvhPair& doses,
                               const std::vector<std::uint32_t>& cold) const {
    const double planned_gy = doses.planned.dose_to_percent(95), delivered_gy = doses.delivered.dose_to_percent(95);
    TargetFigures target{.name = region.name,
                         .volume_cc = region.footprint.volume_cc,
                         .median_diff_percent = median_diff_percent(region.footprint.cells),
                         .d95_diff_percent = 100 * (delivered_gy - planned_gy) / divisor_gy(planned_gy)};
    for (const std::uint32_t index : cold) {
      const Index3 voxel = delivered_gy_.grid.voxel(index);
      const Vec3 at_mm = delivered_gy_.grid.position_mm(voxel);
      const auto on_plan = voxel_at(grid_, at_mm);
      const float part = on_plan ? part_at(region.footprint.mask, *on_plan) : 0;
      if (part > 0 && is_judged(at_mm)) target.cold_cc += part * delivered_gy_.grid.voxel_cc(voxel[2]);
    }
    return target;
  }

  void add_hot_volume(const std::vector<std::uint32_t>& hot, Measurement& result) const {
    double most_added_gy = 0;
    for (const std::uint32_t index : hot) {
      const Index3 voxel = delivered_gy_.grid.voxel(index);
      const Vec3 at_mm = delivered_gy_.grid.position_mm(voxel);
      if (!is_judged(at_mm)) continue;
      const auto planned_gy = value_at(planned_.dose_gy, at_mm);
      result.hot_cc += delivered_gy_.grid.voxel_cc(voxel[2]);
      if (!planned_gy) result.hot_outside_cc += delivered_gy_.grid.voxel_cc(voxel[2]);
      const double added_gy = delivered_gy_.values[index] - planned_gy.value_or(0);
      if (added_gy > most_added_gy) std::tie(most_added_gy, result.hot_at_mm) = std::pair(added_gy, at_mm);
    }
    const auto on_plan = voxel_at(grid_, result.hot_at_mm);
    if (result.hot_cc > 0 && on_plan) result.hot_structure = structure_holding(planned_.regions_listed(), {*on_plan});
  }

  std::vector<Cluster> clusters() const {
    constexpr float unknown = std::numeric_limits<float>::quiet_NaN();
    const Sampler delivered(delivered_gy_, grid_, unknown, Reach::faces);
    std::vector<Cluster> clusters;
    for (const FailingRegion& region : failing_regions(map_, most_clusters)) {
      std::vector<Index3> voxels;
      double planned_sum = 0, diff_sum = 0;
      for (const std::uint32_t index : region.voxels) {
        voxels.push_back(grid_.voxel(index));
        float dose_gy = 0;
        delivered.fill(voxels.back(), {&dose_gy, 1});
        if (region.uncovered || std::isnan(dose_gy)) continue;
        const double voxel_cc = grid_.voxel_cc(voxels.back()[2]), planned_gy = planned_.dose_gy.values[index];
        planned_sum += voxel_cc * planned_gy;
        diff_sum += voxel_cc * (dose_gy - planned_gy);
      }
      const double least_sum = 1e-3 * planned_.scale_gy * region.volume_cc;  // With no cut-off, the plan may be 0.
      clusters.push_back({region.volume_cc, region.centre_mm, structure_holding(planned_.regions_listed(), voxels),
                          100 * diff_sum / std::max(planned_sum, least_sum), region.max_gamma, region.uncovered});
    }
    return clusters;
  }

  std::vector<std::string> obstacles(const Measurement& result) const {
    std::vector<std::string> found;
    for (const std::size_t r : planned_.targets.empty_ptvs) {
      found.push_back(fmt::format("the PTV '{}' encloses no volume, and there is no other", planned_.regions[r].name));
    }
    if (result.inside_half.points == 0) found.emplace_back("no point inside the planned 50% isodose could be judged");
    for (const std::size_t r : planned_.targets.chosen) {
      const StructureFigures& target = result.structures[r];
      const double judged_cc = target.volume_cc - target.outside_cc - target.left_out_cc;
      if (!target.defect.empty()) {
        found.push_back(fmt::format("the target '{}' cannot be used: {}", target.name, target.defect));
      } else if (target.outside_cc > std::min(most_uncovered_cc, most_uncovered_share * target.volume_cc)) {
        const bool plan_lacks = 2 * planned_.regions[r].footprint.outside_cc > target.outside_cc;
        found.push_back(fmt::format("{:.2f} cc of the {:.2f} cc of the target '{}' lie outside the {} dose grid",
                                    target.outside_cc, target.volume_cc, target.name,
                                    plan_lacks ? "planned" : "delivered"));
      } else if (judged_cc < least_judged_share * target.volume_cc || target.delivered.empty()) {
        found.push_back(fmt::format("the target '{}' lies in air or skin, where the dose is not judged", target.name));
      }
    }
    return found;
  }

  const Planned& planned_;
  const Volume& delivered_gy_;
  const Grid& grid_;
  std::optional<Volume> judged_;
  GammaMap map_;
};

}  // namespace

struct Reference::Prepared : Planned {};

Reference::Reference(Volume planned_gy, const std::vector<Structure>& structures, MeasureSettings settings)
    : prepared_(std::make_unique<Prepared>()) {
  Planned& planned = *prepared_;
  planned.dose_gy = std::move(planned_gy);
  planned.criteria = gamma_criteria(settings.criteria);
  planned.skin_mm = settings.skin_mm;
  if (!(planned.skin_mm >= 0)) refuse("the skin's depth of {} mm is negative", planned.skin_mm);
  planned.max_gy = search::survey(planned.dose_gy.values).maximum;
  planned.scale_gy = std::min(planned.max_gy, planned.criteria.normalisation_gy.value_or(planned.max_gy));
  check_reference(planned);
  planned.inside_half = footprint_at_least(planned.dose_gy, half_isodose * planned.scale_gy).mask;

  const std::vector<Solid> solids = solids_of(structures, planned.dose_gy.grid);
  planned.regions = plan_regions(structures, solids, planned.dose_gy, settings.wanted);
  planned.listed = planned.regions.size();
  find_targets(planned, structures.size());
  for (std::size_t s = 0; s < structures.size(); ++s) {
    if (matches("EXTERNAL", structures[s].type) && solids[s].volume_cc > 0) planned.outlines.push_back(solids[s]);
  }
}

Reference::~Reference() = default;

Measurement Reference::measure(const Volume& delivered_gy, Device device, const Volume* density) const {
  return Comparison(*prepared_, delivered_gy, density, device).measure();
}

}  // namespace epidwatch
