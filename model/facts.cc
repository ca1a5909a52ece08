#include "model/facts.h"

namespace epidwatch {

std::string kind_of(const Facts& facts) {
  if (facts.plan) return "RT Plan";
  if (facts.dose) return "RT Dose";
  if (facts.structure_set) return "RT Structure Set";
  if (facts.record) return "treatment record";
  if (facts.image) return "RT Image";
  if (facts.ct) return "CT slice";
  return facts.registration ? "registration" : "file";
}

std::vector<std::string> link_keys(const StoredObject& object) {
  const Facts& facts = object.facts;
  std::vector<std::string> keys;
  const auto add = [&](const char* prefix, const std::string& value) {
    if (!value.empty()) keys.push_back(prefix + value);
  };
  add("patient ", facts.identity.patient_id);
  add("uid ", facts.identity.sop_uid);
  if (facts.plan) {
    add("uid ", facts.plan->outline.structure_set_uid);
    for (const RelatedPlan& related : facts.plan->outline.related) add("uid ", related.uid);
  }
  if (facts.dose) {
    for (const std::string& uid : facts.dose->scope.plan_uids) add("uid ", uid);
    for (const std::string& uid : facts.dose->scope.record_uids) add("uid ", uid);
  }
  if (facts.structure_set) add("uid ", facts.structure_set->ct_series_uid);
  if (facts.record) add("uid ", facts.record->plan_uid);
  if (facts.image) add("uid ", facts.image->plan_uid);
  if (facts.ct) add("uid ", facts.identity.series_uid);
  if (object.assignment) add("uid ", object.assignment->plan_uid);
  if (keys.empty()) add("object ", std::to_string(object.id));
  return keys;
}

}  // namespace epidwatch
