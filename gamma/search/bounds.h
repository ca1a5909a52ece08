#pragma once

// The mathematics of one box, for any number type. The reference point is the origin, and e(x) is the searched dose
// less the point's dose, so that gamma squared is the minimum of |x|^2 + e(x)^2. docs/gamma.md derives the bounds.

#include "gamma/search/lanes.h"

/// The loops here are a few turns long, and their arrays must end up in registers.
#ifdef __CUDA_ARCH__
#define EPIDWATCH_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__SANITIZE_ADDRESS__)
#define EPIDWATCH_UNROLL
#else
#define EPIDWATCH_UNROLL _Pragma("GCC unroll 9")
#endif

namespace epidwatch::search {

template <class Real>
EPIDWATCH_INLINE Real lerp(Real first, Real last, Real share) {
  return first + (last - first) * share;
}

/// The squared distance from 0 to an interval.
template <class Real>
EPIDWATCH_INLINE Real gap_squared(Real low, Real high) {
  const Real gap = most(most(low, -high), Real{});
  return gap * gap;
}

/// A box along one axis. A share of 0 is its start, and 1 its end.
template <class Real>
struct Span {
  Real start, width, inverse_width;

  EPIDWATCH_INLINE static Span between(Real start, Real end) {
    return {start, end - start, 1 / most(end - start, all<Real>(1e-7F))};
  }

  EPIDWATCH_INLINE Real at(Real share) const { return start + width * share; }

  EPIDWATCH_INLINE Real share(Real x) const { return clamp((x - start) * inverse_width, Real{}, all<Real>(1.F)); }

  EPIDWATCH_INLINE Real distance_squared() const { return gap_squared(start, start + width); }

  EPIDWATCH_INLINE Span up_to(Real share) const { return between(start, at(share)); }

  EPIDWATCH_INLINE Span from(Real share) const { return between(at(share), start + width); }

  /// The minimum over the span of x^2 plus the straight line from `first` to `last`.
  EPIDWATCH_INLINE Real least_over(Real first, Real last) const {
    const Real rise = last - first;
    const Real vertex = rise * (-0.5F * inverse_width * inverse_width) - start * inverse_width;
    const Real part = clamp(vertex, Real{}, all<Real>(1.F)), x = at(part);
    return first + rise * part + x * x;
  }
};

/// A voxel, an edge, a face or a cell: its range of dose, and a lower bound on the sum of 2 m e and the squares of
/// the coordinates that it spans. Neighbouring cells share the work on their edges and faces.
template <class Real>
struct Summary {
  Real low, high, dual;

  EPIDWATCH_INLINE Summary across(const Span<Real>& between, const Summary& next) const {
    return {least(low, next.low), most(high, next.high), between.least_over(dual, next.dual)};
  }
};

template <class Real>
struct Linear {
  Real value, slope[3];
};

/// e at the corners of a box, as [z][y][x]. It is trilinear between them.
template <class Real>
struct Corners {
  Real e[8];

  EPIDWATCH_INLINE void extremes(Real& low, Real& high) const {
    low = least(least(least(e[0], e[1]), least(e[2], e[3])), least(least(e[4], e[5]), least(e[6], e[7])));
    high = most(most(most(e[0], e[1]), most(e[2], e[3])), most(most(e[4], e[5]), most(e[6], e[7])));
  }

  /// Keeps the part between two shares of one axis.
  EPIDWATCH_INLINE void cut(int axis, Real from, Real to) {
    EPIDWATCH_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      if ((corner >> axis & 1) != 0) continue;
      const Real first = e[corner], rise = e[corner + (1 << axis)] - first;
      e[corner] = first + rise * from;
      e[corner + (1 << axis)] = first + rise * to;
    }
  }

  /// The value and the gradient at the given shares of the box.
  EPIDWATCH_INLINE Linear<Real> tangent(const Span<Real>* box, const Real* share) const {
    Real value[2], along_x[2], along_y[2];
    EPIDWATCH_UNROLL
    for (int z = 0; z < 2; ++z) {
      const Real* face = e + 4 * z;
      const Real near_rise = face[1] - face[0], far_rise = face[3] - face[2];
      const Real near = face[0] + near_rise * share[0];
      along_x[z] = near_rise + (far_rise - near_rise) * share[1];
      along_y[z] = face[2] + far_rise * share[0] - near;
      value[z] = near + along_y[z] * share[1];
    }
    return {value[0] + (value[1] - value[0]) * share[2],
            {(along_x[0] + (along_x[1] - along_x[0]) * share[2]) * box[0].inverse_width,
             (along_y[0] + (along_y[1] - along_y[0]) * share[2]) * box[1].inverse_width,
             (value[1] - value[0]) * box[2].inverse_width}};
  }

  /// How far e is from linear in the two axes other than `axis`.
  EPIDWATCH_INLINE Real twist(int axis) const {
    const int a = 1 << (axis + 1) % 3, b = 1 << (axis + 2) % 3, c = 1 << axis;
    return magnitude(e[0] - e[a] - e[b] + e[a + b]) + magnitude(e[c] - e[c + a] - e[c + b] + e[c + a + b]);
  }

  /// A lower bound on gamma squared in the box, for any multiplier m, since e^2 >= 2 m e - m^2. The minimum of
  /// x^2 + 2 m e along one axis is concave in each other axis, so it lies above its chords: the axes go one by one.
  /// The chords meet at `share`, which makes the bound tight if the minimum lies there. A `flat` box has no z.
  EPIDWATCH_INLINE Real dual_bound(const Span<Real>* box, const Real* share, Real multiplier, bool flat) const {
    const Span<Real> y[2] = {box[1].up_to(share[1]), box[1].from(share[1])};
    Real line[3];
    EPIDWATCH_UNROLL
    for (int k = 0; k < 3; ++k) {
      Real face[4];
      EPIDWATCH_UNROLL
      for (int i = 0; i < 4; ++i) face[i] = 2 * multiplier * (k == 1 ? lerp(e[i], e[i + 4], share[2]) : e[i + 2 * k]);
      const Real middle = box[0].least_over(lerp(face[0], face[2], share[1]), lerp(face[1], face[3], share[1]));
      line[k] = least(y[0].least_over(box[0].least_over(face[0], face[1]), middle),
                      y[1].least_over(middle, box[0].least_over(face[2], face[3])));
      if (flat) return line[0] - multiplier * multiplier;
    }
    return least(box[2].up_to(share[2]).least_over(line[0], line[1]),
                 box[2].from(share[2]).least_over(line[1], line[2])) -
           multiplier * multiplier;
  }
};

/// Solves gain * m + sum over axes of clamp(m * steepness, low, high) = rest for m. The left side increases, so
/// clamping a term clamps the root between those that its two limits give.
template <int axis, class Real>
EPIDWATCH_INLINE Real clamped_root(Real rest, Real gain, const Real* steepness, const Real* low, const Real* high) {
  if constexpr (axis == 3) {
    return rest * (1 / gain);
  } else {
    return clamp(clamped_root<axis + 1>(rest, gain + steepness[axis], steepness, low, high),
                 clamped_root<axis + 1>(rest - high[axis], gain, steepness, low, high),
                 clamped_root<axis + 1>(rest - low[axis], gain, steepness, low, high));
  }
}

/// One Gauss-Newton step: moves `share` to the box's minimum for e replaced by its tangent there. That minimum is
/// x = clamp(-m * slope), where the multiplier m, which is returned, equals the tangent's value at x.
template <class Real>
EPIDWATCH_INLINE Real step_within(const Span<Real>* box, const Linear<Real>& tangent, Real* share) {
  Real at_origin = tangent.value, steepness[3], low[3], high[3];
  EPIDWATCH_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const Real slope = tangent.slope[axis];
    const Real first = -slope * box[axis].start, last = first - slope * box[axis].width;
    at_origin -= slope * box[axis].at(share[axis]);
    steepness[axis] = slope * slope;
    low[axis] = least(first, last);
    high[axis] = most(first, last);
  }
  const Real multiplier = clamped_root<0>(at_origin, all<Real>(1.F), steepness, low, high);
  EPIDWATCH_UNROLL
  for (int axis = 0; axis < 3; ++axis) share[axis] = box[axis].share(-multiplier * tangent.slope[axis]);
  return multiplier;
}

/// The least gamma squared on the three lines through a position that run along the box's axes. On those e is linear.
/// Where the dose is steep, a Gauss-Newton step leaves a large e, and the short way along such a line removes it.
template <class Real>
EPIDWATCH_INLINE Real least_on_lines(const Span<Real>* box, const Real* share, const Linear<Real>& tangent) {
  const Real x[3] = {box[0].at(share[0]), box[1].at(share[1]), box[2].at(share[2])};
  Real on_line[3];
  EPIDWATCH_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const Real slope = tangent.slope[axis], u = x[(axis + 1) % 3], v = x[(axis + 2) % 3];
    const Real vertex = (slope * x[axis] - tangent.value) * slope / (1 + slope * slope);
    const Real to = clamp(vertex, box[axis].start, box[axis].start + box[axis].width);
    const Real e = tangent.value + slope * (to - x[axis]);
    on_line[axis] = to * to + u * u + v * v + e * e;
  }
  return least(least(on_line[0], on_line[1]), on_line[2]);
}

}  // namespace epidwatch::search
