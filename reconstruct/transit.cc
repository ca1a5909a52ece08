#include "reconstruct/transit.h"

#include <algorithm>
#include <cmath>

#include "reconstruct/sampling.h"
#include "reconstruct/vectorised.h"

namespace epidwatch {
namespace {

constexpr double wide_rad = 0.3;  // Beyond this angle, scatter has forgotten the direction of its ray.

double glare_part(const TransitModel& model) {
  double part = 0;
  for (const Gaussian& term : model.glare) part += term.weight;
  return part;
}

/// The patient's scatter on the coarse grid, as a sum of Gaussians about each primary ray. Their strength follows the
/// ray's thickness. Their widths follow the air gap, averaged over the rays that scatter. The patient is taken to be
/// wider than the field, as the commissioning slabs are.
class Scatter {
 public:
  Scatter(const BeamModel& model, const Thickness& thickness, const Plane& coarse_primary) {
    double weights = 0, weighted_gap_mm = 0;
    for (std::size_t i = 0; i < coarse_primary.values.size(); ++i) {
      const double weight = std::max(coarse_primary.values[i], 0.0F) * thickness.coarse_water_mm.values[i];
      weights += weight;
      weighted_gap_mm += weight * thickness.air_gap_mm.values[i];
    }
    if (!(weights > 0)) return;
    const double gap_mm = weighted_gap_mm / weights;
    const double gap_at_isocentre_mm = std::max(gap_mm, 0.0) * model.sad_mm / thickness.sid_mm;
    for (const auto& [angle_rad, c] : model.transit.scatter) {
      Plane strength = thickness.coarse_water_mm;
      for (float& value : strength.values) {
        const double t = value / 100;
        value = float(t * (c[0] + c[1] * t / (1 + t) + c[2] * t));
      }
      const double inward = model.transit.scatter_inward * std::min(1.0, std::pow(angle_rad / wide_rad, 2));
      const double shrink = std::max(0.1, 1 - inward * gap_mm / thickness.sid_mm);
      terms_.push_back({std::move(strength), {angle_rad * gap_at_isocentre_mm, 1 / (shrink * shrink)}, shrink});
    }
  }

  Plane of(const Plane& coarse_primary) const {
    Plane scatter(coarse_primary.grid);
    for (const auto& [strength, spread, shrink] : terms_) {
      Plane source = coarse_primary;
      source.multiply(strength);
      PlaneGrid& grid = source.grid;
      grid = {grid.columns, grid.rows, shrink * grid.first_x_mm, shrink * grid.first_y_mm, shrink * grid.pixel_mm};
      scatter.add(blur(average_onto(source, scatter.grid), {&spread, 1}));
    }
    return scatter;
  }

 private:
  struct Term {
    Plane strength;
    Gaussian spread;
    double shrink;  ///< Of the sources, towards the axis.
  };

  std::vector<Term> terms_;
};

}  // namespace

Plane add_panel_response(const BeamModel& model, const Plane& arriving) {
  const double to_isocentre = model.sad_mm / model.transit.sid_mm;
  std::vector<Gaussian> glare = model.transit.glare;
  for (Gaussian& term : glare) term.sigma_mm *= to_isocentre;
  Plane image = blur(arriving, glare);
  image.add(arriving, 1 - glare_part(model.transit));

  if (!model.panel.arm_backscatter.points.empty()) {
    Plane sent_back = arriving;
    for (int j = 0; j < arriving.grid.rows; ++j) {
      const auto part = float(model.panel.arm_backscatter.at(arriving.grid.y_mm(j) / to_isocentre));
      for (int i = 0; i < arriving.grid.columns; ++i) sent_back(i, j) *= part;
    }
    const Gaussian spread{model.panel.arm_sigma_mm * to_isocentre, 1};
    image.add(blur(sent_back, {&spread, 1}));
  }
  return image;
}

Plane remove_panel_response(const BeamModel& model, const Plane& image) {
  // The response's gain lies between these at every spatial frequency, so Richardson's iteration converges at a known
  // rate. Unlike a Fourier inverse, it is exact at the panel's edges, beyond which nothing makes glare.
  const double least_gain = 1 - glare_part(model.transit);
  double most_gain = 1;
  for (const auto& [y_mm, part] : model.panel.arm_backscatter.points) most_gain = std::max(most_gain, 1 + part);
  const double step = 2 / (most_gain + least_gain), rate = (most_gain - least_gain) / (most_gain + least_gain);
  const int rounds = rate > 0 ? int(std::log(3e-4) / std::log(rate)) : 0;

  Plane arriving = image;
  arriving.scale(step);
  for (int round = 0; round < rounds; ++round) {
    arriving.add(add_panel_response(model, arriving), -step);
    arriving.add(image, step);
  }
  return arriving;
}

Plane transmission(const TransitModel& model, const Plane& water_mm) {
  Plane result = radial_plane(
      water_mm.grid, [&](double radius_mm) { return off_axis_factor(model.attenuation.softening, radius_mm); });
  result.multiply(water_mm);
  const auto per_mm = float(model.attenuation.per_mm), hardening = float(model.attenuation.hardening_per_mm);
  const auto soft_part = float(model.soft_part), soft_per_mm = float(model.soft_per_mm);
  vectorised([=, values = result.values.data(), count = result.values.size()] {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      values[i] =
          (1 - soft_part) * transmitted(values[i], per_mm, hardening) + soft_part * decay(soft_per_mm * values[i]);
    }
  });
  return result;
}

Plane add_patient(const BeamModel& model, const Plane& fluence, const Thickness& thickness) {
  Plane arriving = transmission(model.transit, thickness.water_mm);
  arriving.multiply(fluence);
  const Plane coarse = average_onto(arriving, thickness.coarse_water_mm.grid);
  arriving.add(interpolate_onto(Scatter(model, thickness, coarse).of(coarse), arriving.grid));
  return arriving;
}

Plane remove_scatter(const BeamModel& model, const Plane& arriving, const Thickness& thickness) {
  const Plane total = average_onto(arriving, thickness.coarse_water_mm.grid);
  // Damping makes each round cut the error to a fifth, for scatter up to half of the primary.
  constexpr double step = 0.8;
  Plane primary = total, scatter;
  for (int round = 0; round < 5; ++round) {
    scatter = Scatter(model, thickness, primary).of(primary);
    primary.scale(1 - step);
    primary.add(total, step);
    primary.add(scatter, -step);
  }
  Plane result = arriving;
  result.add(interpolate_onto(scatter, arriving.grid), -1);
  return result;
}

}  // namespace epidwatch
