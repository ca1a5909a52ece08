#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "model/beam_model.h"
#include "volume/volume.h"

namespace epidwatch {

/// A rectangle across the beam, at the isocentre. Axis 0 is X and axis 1 is Y.
struct Box {
  std::array<double, 2> low_mm{1e9, 1e9}, high_mm{-1e9, -1e9};

  bool empty() const { return !(low_mm[0] < high_mm[0] && low_mm[1] < high_mm[1]); }

  bool holds(double x_mm, double y_mm) const {
    return x_mm >= low_mm[0] && x_mm <= high_mm[0] && y_mm >= low_mm[1] && y_mm <= high_mm[1];
  }

  bool holds(const Box& inner) const {
    return holds(inner.low_mm[0], inner.low_mm[1]) && holds(inner.high_mm[0], inner.high_mm[1]);
  }

  void include(double x_mm, double y_mm);
  Box grown(double margin_mm) const;
  Box within(const Box& other) const;
  /// The box around this one once it has turned anticlockwise about the axis.
  Box turned(double angle_deg) const;
};

/// Square pixels across the beam, at the isocentre. Columns run along +X and rows along +Y.
struct PlaneGrid {
  int columns = 0, rows = 0;
  double first_x_mm = 0, first_y_mm = 0, pixel_mm = 1;

  /// The least grid that covers `box` with pixel edges on multiples of `pixel_mm`.
  static PlaneGrid covering(const Box& box, double pixel_mm);

  double x_mm(int column) const { return first_x_mm + column * pixel_mm; }

  double y_mm(int row) const { return first_y_mm + row * pixel_mm; }

  std::size_t pixels() const { return std::size_t(columns) * rows; }

  /// Out to the edges of the outermost pixels.
  Box box() const;
  /// The least grid that covers `box` and whose pixels line up with these.
  PlaneGrid aligned(const Box& box) const;
  /// The same area in pixels of about `pixel_mm`.
  PlaneGrid coarsened(double wanted_mm) const;

  bool operator==(const PlaneGrid&) const = default;
};

struct Plane {
  PlaneGrid grid;
  std::vector<float> values;

  Plane() = default;

  explicit Plane(const PlaneGrid& pixels, float value = 0) : grid(pixels), values(pixels.pixels(), value) {}

  float& operator()(int column, int row) { return values[std::size_t(row) * grid.columns + column]; }

  const float& operator()(int column, int row) const { return values[std::size_t(row) * grid.columns + column]; }

  /// Bilinear, and level beyond the outermost pixel centres.
  float at(double x_mm, double y_mm) const;
  float max() const;
  double sum() const;

  /// These three need planes on the same grid.
  void add(const Plane& other, double factor = 1);
  void multiply(const Plane& other);
  void divide(const Plane& other);
  void scale(double factor);
  /// Adds factor * by_column[column] * by_row[row].
  void add_product(std::span<const float> by_column, std::span<const float> by_row, double factor);
};

/// The mean over each pixel of `grid`, with 0 outside the plane. It keeps the integral.
Plane average_onto(const Plane& plane, const PlaneGrid& grid);
/// Plane::at for each pixel of `grid`.
Plane interpolate_onto(const Plane& plane, const PlaneGrid& grid);
/// Adds `plane`, turned anticlockwise about the axis, to `target`.
void add_turned(Plane& target, const Plane& plane, double angle_deg);

/// The convolution with a Gaussian, with 0 outside the plane.
Plane blur(const Plane& plane, std::array<double, 2> sigma_mm);
/// The convolution with a sum of Gaussians. The wide ones are done on coarser grids.
Plane blur(const Plane& plane, std::span<const Gaussian> kernel);

/// A smooth function of the distance from the axis, at each pixel.
Plane radial_plane(const PlaneGrid& grid, const std::function<double(double radius_mm)>& function);
/// The box around the pixels above `part` of the maximum. Empty if no value is positive.
Box box_above(const Plane& plane, double part);
Volume as_volume(const Plane& plane);

}  // namespace epidwatch
