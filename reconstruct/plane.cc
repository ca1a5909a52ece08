#include "reconstruct/plane.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reconstruct/geometry.h"
#include "reconstruct/vectorised.h"

namespace epidwatch {
namespace {

void add_scaled(float* target, const float* source, float factor, std::size_t count) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) target[i] += factor * source[i];
}

/// One input's share in one output, along one axis.
struct Tap {
  int output, input;
  float weight;
};

/// The outputs' centres are at `start + step * i`, in input pixels.
std::vector<Tap> area_taps(int outputs, int inputs, double start, double step) {
  std::vector<Tap> taps;
  for (int i = 0; i < outputs; ++i) {
    const double low = start + (i - 0.5) * step + 0.5, high = low + step;
    for (int n = std::max(0, int(std::floor(low))); n < inputs && n < high; ++n) {
      const double share = (std::min(high, n + 1.0) - std::max(low, double(n))) / step;
      if (share > 1e-7) taps.push_back({i, n, float(share)});
    }
  }
  return taps;
}

std::vector<Tap> linear_taps(int outputs, int inputs, double start, double step) {
  std::vector<Tap> taps;
  for (int i = 0; i < outputs; ++i) {
    const double at = std::clamp(start + i * step, 0.0, inputs - 1.0);
    const int below = int(at);
    taps.push_back({i, below, float(below + 1 - at)});
    if (at > below) taps.push_back({i, below + 1, float(at - below)});
  }
  return taps;
}

Plane resample_plane(const Plane& plane, const PlaneGrid& grid, decltype(area_taps) make_taps) {
  const PlaneGrid& from = plane.grid;
  if (from == grid) return plane;
  const double step = grid.pixel_mm / from.pixel_mm;
  const auto x_taps = make_taps(grid.columns, from.columns, (grid.first_x_mm - from.first_x_mm) / from.pixel_mm, step);
  const auto y_taps = make_taps(grid.rows, from.rows, (grid.first_y_mm - from.first_y_mm) / from.pixel_mm, step);
  const auto along_x = [&](const Plane& input) {
    Plane output(PlaneGrid{grid.columns, input.grid.rows});
    for (const Tap& tap : x_taps) {
      for (int j = 0; j < input.grid.rows; ++j) output(tap.output, j) += tap.weight * input(tap.input, j);
    }
    return output;
  };
  const auto along_y = [&](const Plane& input) {
    Plane output(PlaneGrid{input.grid.columns, grid.rows});
    vectorised([&] {
      for (const Tap& tap : y_taps) {
        add_scaled(&output(0, tap.output), &input(0, tap.input), tap.weight, input.grid.columns);
      }
    });
    return output;
  };
  // The pass along X does not vectorise, so it gets the fewer rows.
  Plane result = grid.rows < from.rows ? along_x(along_y(plane)) : along_y(along_x(plane));
  result.grid = grid;
  return result;
}

/// One side of a Gaussian kernel with the given variance in pixels. Samples of a Gaussian narrower than a pixel have
/// too little, so they give way to exp(-v) I_n(v), whose variance is exact.
std::vector<float> gaussian_taps(double variance) {
  if (variance < 1e-6) return {1};
  const int reach = int(4 * std::sqrt(variance)) + 2;
  std::vector<float> taps(reach + 1);
  const auto mix_in = [&](double part, const std::vector<double>& shape) {
    const double total = 2 * std::accumulate(shape.begin(), shape.begin() + reach + 1, 0.0) - shape[0];
    for (int n = 0; n <= reach; ++n) taps[n] += float(part * shape[n] / total);
  };
  const double sampled_part = std::clamp(2 * variance - 1, 0.0, 1.0);
  std::vector<double> shape(2 * reach + 2);
  if (sampled_part < 1) {
    shape[2 * reach] = 1;
    for (int n = 2 * reach; n > 0; --n) shape[n - 1] = shape[n + 1] + 2 * n / variance * shape[n];
    mix_in(1 - sampled_part, shape);
  }
  for (int n = 0; n <= reach; ++n) shape[n] = std::exp(-n * n / (2 * variance));
  mix_in(sampled_part, shape);
  return taps;
}

/// Convolves `count` values with symmetric taps that lie `stride` apart. The input must reach that far on both sides.
void convolve(const float* input, float* output, std::size_t count, std::span<const float> taps,
              std::ptrdiff_t stride) {
  add_scaled(output, input, taps[0], count);
  for (std::ptrdiff_t n = 1; n < std::ssize(taps); ++n) {
    const float *before = input - n * stride, *after = input + n * stride;
    const float tap = taps[n];
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) output[i] += tap * (before[i] + after[i]);
  }
}

}  // namespace

void Box::include(double x_mm, double y_mm) {
  low_mm = {std::min(low_mm[0], x_mm), std::min(low_mm[1], y_mm)};
  high_mm = {std::max(high_mm[0], x_mm), std::max(high_mm[1], y_mm)};
}

Box Box::grown(double margin_mm) const {
  return {{low_mm[0] - margin_mm, low_mm[1] - margin_mm}, {high_mm[0] + margin_mm, high_mm[1] + margin_mm}};
}

Box Box::within(const Box& other) const {
  return {{std::max(low_mm[0], other.low_mm[0]), std::max(low_mm[1], other.low_mm[1])},
          {std::min(high_mm[0], other.high_mm[0]), std::min(high_mm[1], other.high_mm[1])}};
}

Box Box::turned(double angle_deg) const {
  const auto [cos, sin] = cos_sin(angle_deg);
  Box result;
  for (const double x : {low_mm[0], high_mm[0]}) {
    for (const double y : {low_mm[1], high_mm[1]}) result.include(cos * x - sin * y, sin * x + cos * y);
  }
  return result;
}

PlaneGrid PlaneGrid::covering(const Box& box, double pixel_mm) {
  return PlaneGrid{1, 1, pixel_mm / 2, pixel_mm / 2, pixel_mm}.aligned(box);
}

Box PlaneGrid::box() const {
  return Box{{first_x_mm, first_y_mm}, {x_mm(columns - 1), y_mm(rows - 1)}}.grown(pixel_mm / 2);
}

PlaneGrid PlaneGrid::aligned(const Box& box) const {
  const auto pixel = [&](double offset_mm) { return int(std::floor(offset_mm / pixel_mm + 0.5)); };
  const Box inner = box.grown(-same_position_mm);
  const int left = pixel(inner.low_mm[0] - first_x_mm), bottom = pixel(inner.low_mm[1] - first_y_mm);
  return {std::max(1, pixel(inner.high_mm[0] - first_x_mm) - left + 1),
          std::max(1, pixel(inner.high_mm[1] - first_y_mm) - bottom + 1), x_mm(left), y_mm(bottom), pixel_mm};
}

PlaneGrid PlaneGrid::coarsened(double wanted_mm) const {
  if (wanted_mm <= pixel_mm) return *this;
  const int across = std::max(1, int(std::lround(columns * pixel_mm / wanted_mm)));
  const double coarse_mm = columns * pixel_mm / across;
  const int along = std::max(1, int(std::lround(rows * pixel_mm / coarse_mm)));
  return {across, along, first_x_mm + (coarse_mm - pixel_mm) / 2,
          first_y_mm + ((rows - 1) * pixel_mm - (along - 1) * coarse_mm) / 2, coarse_mm};
}

float Plane::at(double x_mm, double y_mm) const {
  const double per_mm = 1 / grid.pixel_mm;
  const double x = std::clamp((x_mm - grid.first_x_mm) * per_mm, 0.0, grid.columns - 1.0);
  const double y = std::clamp((y_mm - grid.first_y_mm) * per_mm, 0.0, grid.rows - 1.0);
  const int left = int(x), right = std::min(left + 1, grid.columns - 1), below = int(y);
  const auto along = [&](int row) {
    return (*this)(left, row) + (x - left) * ((*this)(right, row) - (*this)(left, row));
  };
  return float(along(below) + (y - below) * (along(std::min(below + 1, grid.rows - 1)) - along(below)));
}

float Plane::max() const { return std::ranges::max(values); }

double Plane::sum() const { return std::reduce(values.begin(), values.end(), 0.0); }

void Plane::add(const Plane& other, double factor) {
  add_scaled(values.data(), other.values.data(), float(factor), values.size());
}

void Plane::multiply(const Plane& other) {
  std::ranges::transform(values, other.values, values.begin(), std::multiplies{});
}

void Plane::divide(const Plane& other) { std::ranges::transform(values, other.values, values.begin(), std::divides{}); }

void Plane::scale(double factor) {
  for (float& value : values) value *= float(factor);
}

void Plane::add_product(std::span<const float> by_column, std::span<const float> by_row, double factor) {
  vectorised([&] {
    for (int j = 0; j < grid.rows; ++j) {
      if (by_row[j] != 0) add_scaled(&(*this)(0, j), by_column.data(), float(factor) * by_row[j], grid.columns);
    }
  });
}

Plane average_onto(const Plane& plane, const PlaneGrid& grid) { return resample_plane(plane, grid, area_taps); }

Plane interpolate_onto(const Plane& plane, const PlaneGrid& grid) { return resample_plane(plane, grid, linear_taps); }

void add_turned(Plane& target, const Plane& plane, double angle_deg) {
  const auto [cos, sin] = cos_sin(angle_deg);
  const Box source = plane.grid.box(), reached = source.turned(angle_deg);
  for (int j = 0; j < target.grid.rows; ++j) {
    const double y = target.grid.y_mm(j);
    if (y < reached.low_mm[1] || y > reached.high_mm[1]) continue;
    for (int i = 0; i < target.grid.columns; ++i) {
      const double x = target.grid.x_mm(i), from_x = cos * x + sin * y, from_y = cos * y - sin * x;
      if (source.holds(from_x, from_y)) target(i, j) += plane.at(from_x, from_y);
    }
  }
}

Plane blur(const Plane& plane, std::array<double, 2> sigma_mm) {
  const PlaneGrid& grid = plane.grid;
  const auto taps = [&](int axis, int size) {
    auto all = gaussian_taps(std::pow(sigma_mm[axis] / grid.pixel_mm, 2));
    all.resize(std::min<std::size_t>(all.size(), size));
    return all;
  };
  const auto x_taps = taps(0, grid.columns), y_taps = taps(1, grid.rows);
  const int x_margin = int(x_taps.size()), y_margin = int(y_taps.size());
  Plane half_done(PlaneGrid{grid.columns, grid.rows + 2 * y_margin}), result(grid);
  std::vector<float> row(grid.columns + 2 * x_margin);
  vectorised([&] {
    for (int j = 0; j < grid.rows; ++j) {
      std::copy_n(&plane(0, j), grid.columns, &row[x_margin]);
      convolve(&row[x_margin], &half_done(0, j + y_margin), grid.columns, x_taps, 1);
    }
    for (int j = 0; j < grid.rows; ++j) {
      convolve(&half_done(0, j + y_margin), &result(0, j), grid.columns, y_taps, grid.columns);
    }
  });
  return result;
}

Plane blur(const Plane& plane, std::span<const Gaussian> kernel) {
  const double pixel_mm = plane.grid.pixel_mm;
  Plane result(plane.grid);
  std::vector<Gaussian> wide;
  for (const auto& [sigma_mm, weight] : kernel) {
    if (weight == 0) continue;
    if (sigma_mm < 4.5 * pixel_mm) {
      result.add(blur(plane, {sigma_mm, sigma_mm}), weight);
    } else {  // Averaging over three pixels and interpolating back adds a variance of two pixels squared.
      wide.push_back({std::sqrt(sigma_mm * sigma_mm - 2 * pixel_mm * pixel_mm), weight});
    }
  }
  if (wide.empty()) return result;
  const PlaneGrid coarse{plane.grid.columns / 3 + 3, plane.grid.rows / 3 + 3, plane.grid.x_mm(-2), plane.grid.y_mm(-2),
                         3 * pixel_mm};
  result.add(interpolate_onto(blur(average_onto(plane, coarse), wide), plane.grid));
  return result;
}

Plane radial_plane(const PlaneGrid& grid, const std::function<double(double)>& function) {
  const Box box = grid.box();
  const double furthest_mm =
      std::hypot(std::max(-box.low_mm[0], box.high_mm[0]), std::max(-box.low_mm[1], box.high_mm[1]));
  std::vector<float> by_mm(std::size_t(furthest_mm) + 2);
  for (std::size_t r = 0; r < by_mm.size(); ++r) by_mm[r] = float(function(double(r)));
  Plane result(grid);
  for (int j = 0; j < grid.rows; ++j) {
    for (int i = 0; i < grid.columns; ++i) {
      const auto x = float(grid.x_mm(i)), y = float(grid.y_mm(j)), radius = std::sqrt(x * x + y * y);
      const int below = int(radius);
      result(i, j) = by_mm[below] + (radius - float(below)) * (by_mm[below + 1] - by_mm[below]);
    }
  }
  return result;
}

Box box_above(const Plane& plane, double part) {
  const float least = float(part) * std::max(plane.max(), 0.0F);
  Box box;
  for (int j = 0; j < plane.grid.rows; ++j) {
    for (int i = 0; i < plane.grid.columns; ++i) {
      if (plane(i, j) > least) box.include(plane.grid.x_mm(i), plane.grid.y_mm(j));
    }
  }
  return box.grown(plane.grid.pixel_mm / 2);
}

Volume as_volume(const Plane& plane) {
  const PlaneGrid& grid = plane.grid;
  return {Grid({grid.first_x_mm, grid.first_y_mm, 0}, {grid.columns, grid.rows, 1}, {grid.pixel_mm, grid.pixel_mm, 1}),
          plane.values};
}

}  // namespace epidwatch
