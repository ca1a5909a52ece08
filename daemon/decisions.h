#pragma once

#include <string>

#include "model/result.h"
#include "storage/database.h"

// What a person can decide about a held object. Its case is then judged again. All throw InputError.

namespace epidwatch {

/// Puts it aside for good. Its file is kept.
void dismiss_held(Transaction& transaction, ObjectId id);
/// Uses it in place of the object that it contradicts, which is dismissed.
void prefer_held(Transaction& transaction, ObjectId id);
/// Says which plan a dose, image or record is of, whatever it says of its plan, patient and frame of reference.
void assign_held(Transaction& transaction, ObjectId id, const Assignment& assignment);

}  // namespace epidwatch
