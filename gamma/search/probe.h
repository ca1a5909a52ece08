#pragma once

#include "gamma/search/bounds.h"

namespace epidwatch::search {

/// The searched dose as each lane's reference point sees it.
template <class Lanes>
struct Probe {
  using T = typename Lanes::Scalar;
  using Real = typename Lanes::Real;
  using Int = typename Lanes::Int;
  using Mask = typename Lanes::Mask;

  const Field<T>& field;
  Real at[3], dose, scale, bar, multiplier, best;

  EPIDWATCH_INLINE Probe(const Field<T>& searched, const Point<T>* points, Int owner) : field(searched) {
    static_assert(sizeof(Point<T>) == 8 * sizeof(T));
    Real member[8];
    Lanes::template gather<4>(reinterpret_cast<const T*>(points), owner * 8, member);
    Lanes::template gather<4>(reinterpret_cast<const T*>(points) + 4, owner * 8, member + 4);
    at[0] = member[0], at[1] = member[1], at[2] = member[2], dose = member[3];
    scale = member[4], bar = member[5], multiplier = member[6], best = member[7];
  }

  /// Where a voxel lies along `axis`, from the point.
  EPIDWATCH_INLINE Real edge(int axis, Int voxel) const {
    if (axis != 2 || field.planes == nullptr) return (Lanes::to_real(voxel) - at[axis]) * field.spacing[axis];
    Real position;
    Lanes::template gather<1>(field.planes, least(voxel, all<Int>(field.cells[2])), &position);
    return position - at[2];
  }

  /// The cell that holds `x`, or the nearest one.
  EPIDWATCH_INLINE Int locate(int axis, Real x) const {
    const int last = field.cells[axis] - 1;
    if (axis != 2 || field.planes == nullptr) {
      return Lanes::to_int(clamp(at[axis] + x * field.inverse_spacing[axis], Real{}, all<Real>(T(last))));
    }
    Int cell{};
    for (int stride = 1 << field.pyramid.top; stride > 0; stride /= 2) {
      const Int next = least(cell + stride, all<Int>(last));
      cell = edge(2, next) <= x ? next : cell;
    }
    return cell;
  }

  EPIDWATCH_INLINE Int index(const Int* voxel) const {
    return voxel[0] + voxel[1] * field.step[1][1] + voxel[2] * field.step[2][1];
  }

  EPIDWATCH_INLINE Real difference(Real searched_dose) const { return (searched_dose - dose) * scale; }

  /// Reads a cell. Returns the lanes in which it is not too steep for T.
  EPIDWATCH_INLINE Mask read(const Int* cell, Corners<Real>& corners) const {
    const Int first = index(cell);
    EPIDWATCH_UNROLL
    for (int row = 0; row < 4; ++row) {
      Real pair[2];
      Lanes::template gather<2>(field.dose + field.step[1][row & 1] + field.step[2][row >> 1], first, pair);
      corners.e[2 * row] = difference(pair[0]);
      corners.e[2 * row + 1] = difference(pair[1]);
    }
    Real low, high;
    corners.extremes(low, high);
    return most(-low, high) <= steepest<T>;
  }

  /// For each of 2 x 2 x 2 cells, the better of the range bound and the dual bound at the best multiplier.
  EPIDWATCH_INLINE void bound_block(const Int* first_cell, Real* bound) const {
    Span<Real> span[3][2];
    EPIDWATCH_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const Real middle = edge(axis, first_cell[axis] + 1);
      span[axis][0] = Span<Real>::between(edge(axis, first_cell[axis]), middle);
      span[axis][1] = Span<Real>::between(middle, edge(axis, first_cell[axis] + 2));
    }
    const Int first = index(first_cell);
    const Real weight = 2 * multiplier * scale;
    Summary<Real> faces[3][4];
    EPIDWATCH_UNROLL
    for (int z = 0; z < 3; ++z) {
      if (z > 0 && field.is_plane()) {
        EPIDWATCH_UNROLL
        for (int i = 0; i < 4; ++i) faces[z][i] = faces[0][i];
        continue;
      }
      Summary<Real> edges[6];
      EPIDWATCH_UNROLL
      for (int y = 0; y < 3; ++y) {
        Real row[3];
        Summary<Real> voxels[3];
        Lanes::template gather<3>(field.dose + field.step[1][y] + field.step[2][z], first, row);
        EPIDWATCH_UNROLL
        for (int x = 0; x < 3; ++x) voxels[x] = {row[x], row[x], (row[x] - dose) * weight};
        EPIDWATCH_UNROLL
        for (int x = 0; x < 2; ++x) edges[2 * y + x] = voxels[x].across(span[0][x], voxels[x + 1]);
      }
      EPIDWATCH_UNROLL
      for (int i = 0; i < 4; ++i) faces[z][i] = edges[i].across(span[1][i >> 1], edges[i + 2]);
    }
    EPIDWATCH_UNROLL
    for (int i = 0; i < 8; ++i) {
      const int x = i & 1, y = i >> 1 & 1, z = i >> 2;
      const Summary<Real> cell = faces[z][i & 3].across(span[2][z], faces[z + 1][i & 3]);
      const Real low = difference(cell.low), high = difference(cell.high);
      const Real by_range = span[0][x].distance_squared() + span[1][y].distance_squared() +
                            span[2][z].distance_squared() + gap_squared(low, high);
      bound[i] = most(-low, high) <= steepest<T> ? most(cell.dual - multiplier * multiplier, by_range) : by_range;
    }
  }

  /// No position farther than this can do better.
  EPIDWATCH_INLINE Real reach() const { return Lanes::sqrt(most(bar, Real{})); }

  /// Takes `candidate` as the best gamma squared in the lanes where it is usable and better.
  EPIDWATCH_INLINE void offer(Mask usable, Real candidate, Real its_multiplier) {
    const Mask better = usable & (candidate < best);
    best = better ? candidate : best;
    multiplier = better ? its_multiplier : multiplier;
  }

  /// Brings the bar into line with the best value. Limiting the multiplier limits the dual bound's rounding.
  EPIDWATCH_INLINE void lower_bar() {
    const Real gamma = Lanes::sqrt(best), aim = most(gamma - field.slack, Real{});
    bar = least(bar, aim * aim);
    multiplier = clamp(multiplier, -gamma, gamma);
  }

  /// Looks for the minimum of a box, and offers it. Returns the multiplier there.
  EPIDWATCH_INLINE Real descend(Mask usable, const Corners<Real>& corners, const Span<Real>* box, Real* share) {
    step_within(box, corners.tangent(box, share), share);
    const Real found = step_within(box, corners.tangent(box, share), share);
    offer(usable, least_on_lines(box, share, corners.tangent(box, share)), found);
    return found;
  }

  /// A first upper bound, from Gauss-Newton steps across cells.
  EPIDWATCH_INLINE void guess() {
    constexpr int steps = 2;
    best = bar = all<Real>(field.cap * field.cap);
    multiplier = Real{};
    Real x[3] = {};
    for (int step = 0;; ++step) {
      Int cell[3];
      Span<Real> box[3];
      Real share[3];
      EPIDWATCH_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        cell[axis] = locate(axis, x[axis]);
        const Real end = edge(axis, cell[axis] + 1);
        box[axis] = Span<Real>::between(edge(axis, cell[axis]), end);
        share[axis] = x[axis] >= end ? all<Real>(1.F) : box[axis].share(x[axis]);  // Exactly 1 at the last voxel.
      }
      Corners<Real> corners;
      const Mask usable = read(cell, corners);
      if (step == steps) {
        const Real found = descend(usable, corners, box, share);
        multiplier = best < bar ? multiplier : found;
        break;
      }
      const Linear<Real> tangent = corners.tangent(box, share);
      Real at_origin = tangent.value, gain = all<Real>(1.F);
      EPIDWATCH_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        at_origin -= tangent.slope[axis] * box[axis].at(share[axis]);
        gain += tangent.slope[axis] * tangent.slope[axis];
      }
      const Real found = at_origin / gain;
      offer(usable, least_on_lines(box, share, tangent), found);
      const Real expected_gain = best - found * at_origin;
      if (Lanes::count(magnitude(expected_gain) > T(1e-4)) == 0) break;
      EPIDWATCH_UNROLL
      for (int axis = 0; axis < 3; ++axis) x[axis] = -found * tangent.slope[axis];
    }
    lower_bar();
  }
};

}  // namespace epidwatch::search
