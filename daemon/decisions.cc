#include "daemon/decisions.h"

#include "storage/holds.h"
#include "storage/objects.h"
#include "volume/error.h"

namespace epidwatch {
namespace {

Hold open_hold(Transaction& transaction, ObjectId id) {
  const std::optional<Hold> hold = hold_of(transaction, id);
  if (!hold || hold->kind == HoldKind::dismissed)
    refuse("object {} is not held; 'epidwatch held' lists those that are", id);
  return *hold;
}

void dismiss(Transaction& transaction, ObjectId id, const std::string& why) {
  dismiss_object(transaction, id, why);
  replace_holds(transaction, {}, {{{id, HoldKind::dismissed, why}, "", now()}});
}

}  // namespace

void dismiss_held(Transaction& transaction, ObjectId id) {
  dismiss(transaction, id,
          fmt::format("dismissed on {}; it was held because {}", local_text(now()), open_hold(transaction, id).cause));
}

void prefer_held(Transaction& transaction, ObjectId id) {
  const ObjectId rival = open_hold(transaction, id).rival;
  if (rival == 0) refuse("object {} contradicts no other, so there is nothing to prefer it to", id);
  dismiss(transaction, rival, fmt::format("object {} was preferred to it on {}", id, local_text(now())));
}

void assign_held(Transaction& transaction, ObjectId id, const Assignment& assignment) {
  open_hold(transaction, id);
  const Facts facts = load_object(transaction, id).value().facts;
  if (!facts.dose && !facts.image && !facts.record) refuse("object {} is no readable dose, image or record", id);
  if (!has_plan(transaction, assignment.plan_uid))
    refuse("no RT Plan with the UID '{}' has been received", assignment.plan_uid);
  assign_object(transaction, id, assignment);
}

}  // namespace epidwatch
