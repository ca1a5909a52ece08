#include <fmt/core.h>

#include <cmath>
#include <kainjow/mustache.hpp>

#include "embedded/commissioning_report.h"
#include "reconstruct/commission/commission.h"
#include "reconstruct/plane.h"

namespace epidwatch {
namespace {

using Data = kainjow::mustache::data;
using Fields = kainjow::mustache::object;
using List = kainjow::mustache::list;

/// From values to places in the picture, between round numbers.
class Scale {
 public:
  Scale(double least, double most, double from, double to) : from_(from), to_(to) {
    const double rough = std::max(most - least, 1e-9) / 7, power = std::pow(10, std::floor(std::log10(rough)));
    step_ = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2);
    first_ = std::floor(least / step_);
    steps_ = std::max(1.0, std::ceil(most / step_) - first_);
  }

  double operator()(double value) const { return std::lerp(from_, to_, (value / step_ - first_) / steps_); }

  List ticks() const {
    List list;
    for (int n = 0; n <= steps_ && n < 20; ++n) {
      const double value = (first_ + n) * step_;
      list.emplace_back(Fields{{"at", fmt::format("{:.1f}", (*this)(value))}, {"value", fmt::format("{:g}", value)}});
    }
    return list;
  }

 private:
  double from_, to_, step_, first_, steps_;
};

Fields plot_fields(const FitPlot& plot) {
  Box range;
  for (const FitSeries& series : plot.series) {
    for (const FitPoint& point : series.points) {
      range.include(point.x, point.measured);
      range.include(point.x, point.fitted);
    }
  }
  const Scale x(range.low_mm[0], range.high_mm[0], 60, 460), y(range.low_mm[1], range.high_mm[1], 280, 10);
  List all_series;
  for (const FitSeries& series : plot.series) {
    std::string dots, line;
    for (const FitPoint& point : series.points) {
      dots += fmt::format("M{:.1f} {:.1f}h0", x(point.x), y(point.measured));
      line += fmt::format("{:.1f},{:.1f} ", x(point.x), y(point.fitted));
    }
    const std::size_t n = all_series.size();
    all_series.emplace_back(Fields{{"label", series.label},
                                   {"dots", dots},
                                   {"line", line},
                                   {"colour", std::to_string(n % 7)},
                                   {"legend_y", std::to_string(22 + 17 * n)}});
  }
  return {{"caption", plot.title}, {"x_label", plot.x_label}, {"y_label", plot.y_label},
          {"x_ticks", x.ticks()},  {"y_ticks", y.ticks()},    {"series", all_series}};
}

}  // namespace

std::string commissioning_report(const Commissioning& result) {
  List checks;
  bool passed = true;
  for (const FitCheck& check : result.checks) {
    passed = passed && check.passed();
    List plots;
    for (const FitPlot& plot : check.plots) plots.emplace_back(plot_fields(plot));
    checks.emplace_back(Fields{{"name", check.name},
                               {"measure", check.measure},
                               {"outcome", check.passed() ? "good" : "poor"},
                               {"rms", fmt::format("{:.2f}", check.rms_percent())},
                               {"worst", fmt::format("{:+.2f}", check.worst_percent)},
                               {"limit", fmt::format("{:g}", check.limit_percent)},
                               {"worst_at", check.worst_at},
                               {"plots", plots}});
  }
  const BeamModel& model = result.model;
  const Data page = Fields{{"title", beam_kind_name(model.machine, model.energy_mv, model.fluence_mode)},
                           {"passed", passed},
                           {"refused", !passed},
                           {"checks", checks}};
  return kainjow::mustache::mustache(std::string(embedded::commissioning_report)).render(page);
}

}  // namespace epidwatch
