#pragma once

#include <memory>
#include <vector>

#include "gamma/gamma.h"
#include "gamma/search/job.h"

namespace epidwatch::search {

/// The criteria, with percentages turned into doses.
struct Rules {
  double dta_mm = 0, cap = 0, cutoff_gy = 0;
  double tolerance_gy = 0, local_share = 0;  ///< As in Points.
  /// A box is dropped once it cannot lower gamma by this much. Rounding adds 0.0005 in dose (see steepest) and
  /// 0.0004 in position (see Field::trusted_gamma), either way, so even two devices agree within gamma_accuracy.
  double slack = 0.003;
  int budget = 1 << 17;
};

Rules rules_for(const GammaCriteria& criteria, double normalisation);

/// Two doses laid out for the search. It refers to both, and they must outlive it.
class Problem {
 public:
  /// Reference voxels that hold NaN are not evaluated.
  Problem(const Volume& reference, const Volume& searched, const Rules& rules);
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  const Points& points() const { return points_; }

  /// The fields have no ranges before build_pyramid.
  const Field<float>& field() const { return field_; }

  const Field<double>& precise_field() const { return precise_field_; }

  /// How many values field().dose points to.
  std::size_t dose_count() const { return dose_count_; }

  void build_pyramid();

 private:
  std::vector<float> widened_dose_, planes_;
  std::vector<double> precise_planes_, plane_start_;
  std::unique_ptr<Range[]> ranges_;
  std::size_t dose_count_;
  Points points_{};
  Field<float> field_{};
  Field<double> precise_field_{};
};

}  // namespace epidwatch::search
