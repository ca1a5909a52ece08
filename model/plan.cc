#include "model/plan.h"

#include <cmath>

namespace epidwatch {

double turn_deg(double from_deg, double to_deg) { return std::remainder(to_deg - from_deg, 360); }

double gantry_turn_deg(const ControlPoint& from, const ControlPoint& to) {
  const double turn = turn_deg(from.gantry_deg, to.gantry_deg), circle = 360.0 * from.gantry_direction;
  // Equal angles are a full circle (PS3.3 C.8.8.14.8), but within a modulated arc they are a pause.
  if (std::abs(turn) < 1e-6) return from.weight == 0 && to.weight == 1 ? circle : 0;
  return turn * circle < 0 ? turn + circle : turn;
}

}  // namespace epidwatch
