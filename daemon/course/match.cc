#include "daemon/course/match.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/course/accounts.h"
#include "daemon/course/numbering.h"
#include "model/digest.h"
#include "model/pattern.h"
#include "model/serial.h"

namespace epidwatch {
namespace {

using Pieces = std::vector<Piece>;

void apply_assignment(StoredObject& object) {
  const Assignment& assignment = *object.assignment;
  Facts& facts = object.facts;
  facts.identity.patient_id.clear();
  facts.identity.frame_uid.clear();
  if (assignment.role != Role::by_label) object.source.role = assignment.role;
  if (facts.dose) facts.dose->scope.plan_uids = {assignment.plan_uid};
  if (facts.image) facts.image->plan_uid = assignment.plan_uid;
  if (facts.record) facts.record->plan_uid = assignment.plan_uid;
}

Protocol choose_protocol(const std::vector<Protocol>& protocols, const PlanOutline& plan, const std::string& machine) {
  const auto fits = [](const std::vector<std::string>& patterns, const std::vector<std::string>& values) {
    return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
             return std::ranges::any_of(values, [&](const std::string& value) { return matches(pattern, value); });
           });
  };
  const auto found = std::ranges::find_if(protocols, [&](const Protocol& protocol) {
    return fits(protocol.plan_labels, {plan.label}) && fits(protocol.sites, plan.sites) &&
           fits(protocol.machines, {machine});
  });
  return found == protocols.end() ? Protocol{} : *found;
}

FractionHeader header_of(const Pieces& pieces) {
  const PlanEntry& plan = *pieces.front().plan;
  FractionHeader header{.patient_id = plan.patient_id,
                        .plan_uid = plan.uid,
                        .course_uid = plan.course_uid,
                        .group = pieces.front().group.value_or(0),
                        .time = pieces.front().time};
  for (const Piece& piece : pieces) {
    if (header.patient_id.empty()) header.patient_id = piece.object->facts.identity.patient_id;
    if (header.machine.empty()) header.machine = machine_of(*piece.object);
  }
  if (const PlanFacts* facts = plan.facts()) {
    header.plan_label = facts->outline.label;
    if (header.machine.empty() && !facts->beams.empty()) header.machine = facts->beams.front().machine;
  }
  if (const FractionGroup* group = plan.group(pieces.front().group)) header.fractions_planned = group->fractions;
  return header;
}

Standing standing_of(const Pieces& pieces) {
  Standing standing{.plan = pieces.front().plan, .is_treatment = false};
  for (const Piece& piece : pieces) {
    if (piece.number && (!standing.stated_number || piece.number_from_record)) standing.stated_number = piece.number;
    standing.is_treatment = standing.is_treatment || !piece.object->facts.image || piece.number ||
                            piece.object->transit == Transit::through_patient;
  }
  return standing;
}

Evidence evidence_of(const Pieces& pieces, const FractionGroup& group) {
  Evidence evidence{*pieces.front().plan, group};
  for (const Piece& piece : pieces) {
    const Facts& facts = piece.object->facts;
    (facts.record ? evidence.records : facts.dose ? evidence.doses : evidence.images).push_back(&piece);
  }
  evidence.recorded = tally_records(evidence.records);
  return evidence;
}

/// Gives each check its planned dose, structures and criteria, or drops the checks if there is no planned dose.
void add_reference(const Evidence& evidence, Fraction& fraction) {
  const PlanEntry& plan = evidence.plan;
  const PlannedSum& planned = plan.planned.at(evidence.group.number);
  if (!planned.obstacle.empty()) fraction.obstacles.push_back(planned.obstacle);
  if (!planned.missing.empty()) fraction.missing.push_back(planned.missing);
  if (planned.parts.empty()) return fraction.checks.clear();

  std::set<std::string> dose_types;
  for (const Piece* dose : evidence.doses) dose_types.insert(dose->object->facts.dose->scope.dose_type);
  if (!evidence.images.empty()) dose_types.insert("PHYSICAL");
  std::vector<DoseTerm> terms;
  for (const PlannedPart& part : planned.parts) {
    terms.push_back({part.dose->file, part.scale});
    dose_types.insert(part.dose->facts.dose->scope.dose_type);
    add_input(fraction, "planned dose", *part.dose);
  }
  if (dose_types.contains("PHYSICAL") && dose_types.contains("EFFECTIVE")) {
    fraction.obstacles.emplace_back("a PHYSICAL and an EFFECTIVE dose cannot be compared");
    return fraction.checks.clear();
  }

  if (plan.structure_set) {
    add_input(fraction, "structure set", *plan.structure_set);
  } else if (!plan.facts()->outline.structure_set_uid.empty()) {
    if (!fraction.protocol.structure_limits.empty()) fraction.missing.emplace_back("the structure set");
    fraction.notes.emplace_back("judged without the plan's structure set, which is absent or held");
  }
  for (Check& check : fraction.checks) {
    Comparison& comparison = check.comparison;
    if (!comparison.imaging && planned.parts.front().dose->facts.dose->single_plane)
      check.method = "2D, delivered dose";
    comparison.planned = terms;
    comparison.structure_set = plan.structure_set ? plan.structure_set->file : "";
    comparison.settings.criteria = fraction.protocol.criteria;
    for (const StructureLimit& limit : fraction.protocol.structure_limits) {
      const bool of_gamma = std::ranges::count(gamma_metrics, limit.metric) > 0;
      comparison.settings.wanted.push_back({limit.region, of_gamma ? "" : limit.metric});
    }
    check.key = digest_of(to_json_text(comparison));
  }
}

/// How a piece came to its plan, unless that was simply by naming it.
std::string indirect_match(const Piece& piece) {
  const Facts& facts = piece.object->facts;
  if (piece.object->assignment) return "a person assigned its " + kind_of(facts) + " to this plan";
  if (facts.image && facts.image->plan_uid.empty())
    return "its images name no plan, and were matched by patient, machine, time and angle";
  std::string named = facts.image ? facts.image->plan_uid : facts.record ? facts.record->plan_uid : "";
  if (facts.dose && !facts.dose->scope.plan_uids.empty()) named = facts.dose->scope.plan_uids.front();
  return named.empty() || named == piece.plan->uid
             ? ""
             : "it was delivered as plan " + named + ", an exact copy of this one";
}

Fraction assemble(const Pieces& pieces, std::optional<Time> previous, const Catalogue& catalogue, const Rules& rules,
                  std::vector<Hold>& holds) {
  Fraction fraction{.header = header_of(pieces)};
  for (const Piece& piece : pieces) {
    fraction.members.push_back(piece.object->id);
    fraction.last_arrival = std::max(fraction.last_arrival, piece.object->received);
    fraction.measured = fraction.measured || !piece.object->facts.record;
    if (piece.object->facts.record) add_input(fraction, "treatment record", *piece.object);
    const std::string note = indirect_match(piece);
    if (!note.empty() && std::ranges::count(fraction.notes, note) == 0) fraction.notes.push_back(note);
  }
  const PlanEntry& plan = *pieces.front().plan;
  if (!plan.object) {
    fraction.missing.push_back("the RT Plan " + plan.uid);
    return fraction;
  }
  add_input(fraction, "plan", *plan.object);
  fraction.protocol = choose_protocol(rules.protocols, plan.facts()->outline, fraction.header.machine);
  const FractionGroup* group = plan.group(pieces.front().group);
  if (!group) {
    fraction.obstacles.emplace_back(plan.facts()->outline.groups.empty()
                                        ? "the plan has no fraction group, so the dose of one fraction is unknown"
                                        : "the plan has several fraction groups, and nothing says which was treated");
    return fraction;
  }

  const Evidence evidence = evidence_of(pieces, *group);
  account_for_mu(evidence.recorded, evidence, fraction);
  if (!fraction.measured) return fraction;
  account_for_doses(evidence, fraction, holds);
  if (!evidence.images.empty()) {
    // A whole delivered dose is enough. Images that fall short beside it must not keep the fraction from a verdict,
    // but any fault that they do show still counts.
    const bool dose_is_whole = !fraction.checks.empty() && fraction.missing.empty();
    const std::size_t obstacles = fraction.obstacles.size();
    account_for_images(evidence, catalogue, rules, previous, fraction);
    if (dose_is_whole && (!fraction.missing.empty() || fraction.obstacles.size() > obstacles)) {
      fraction.missing.clear();
      fraction.obstacles.resize(obstacles);
      fraction.notes.emplace_back(
          "its images were not used in full: some are missing, or they cannot be reconstructed");
    }
  }
  add_reference(evidence, fraction);
  return fraction;
}

}  // namespace

void add_input(Fraction& fraction, const std::string& role, const StoredObject& object) {
  fraction.inputs.push_back({role, object.facts.identity.sop_uid, object.file});
}

Matching match(std::vector<StoredObject> objects, const Rules& rules) {
  for (StoredObject& object : objects) {
    if (object.assignment) apply_assignment(object);
  }
  Matching matching;
  const Catalogue catalogue = make_catalogue(objects, matching.holds);
  Plans plans(catalogue, matching.holds);
  std::vector<Standing> standings;
  std::map<const PlanEntry*, Time> last_treated;
  for (const Pieces& pieces : gather_fractions(place_pieces(catalogue, plans, matching.holds))) {
    const Standing& standing = standings.emplace_back(standing_of(pieces));
    const auto last = last_treated.find(standing.plan);
    const auto previous = last == last_treated.end() ? std::nullopt : std::optional(last->second);
    matching.fractions.push_back(assemble(pieces, previous, catalogue, rules, matching.holds));
    if (standing.is_treatment) last_treated[standing.plan] = pieces.front().time;
  }
  number_fractions(matching.fractions, standings);
  return matching;
}

}  // namespace epidwatch
