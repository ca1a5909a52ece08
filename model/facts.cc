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
  const auto add = [&](const auto& key_of, const std::string& value) {
    if (!value.empty()) keys.push_back(key_of(value));
  };
  add(patient_key, facts.identity.patient_id);
  add(uid_key, facts.identity.sop_uid);
  if (facts.plan) {
    add(uid_key, facts.plan->outline.structure_set_uid);
    for (const RelatedPlan& related : facts.plan->outline.related) add(uid_key, related.uid);
  }
  if (facts.dose) {
    for (const std::string& uid : facts.dose->scope.plan_uids) add(uid_key, uid);
    for (const std::string& uid : facts.dose->scope.record_uids) add(uid_key, uid);
  }
  if (facts.structure_set) add(uid_key, facts.structure_set->ct_series_uid);
  if (facts.record) add(uid_key, facts.record->plan_uid);
  if (facts.image) add(uid_key, facts.image->plan_uid);
  if (facts.ct) add(uid_key, facts.identity.series_uid);
  if (object.assignment) add(uid_key, object.assignment->plan_uid);
  if (keys.empty()) keys.push_back("object " + std::to_string(object.id));
  return keys;
}

}  // namespace epidwatch
