#pragma once

#include "gamma/search/job.h"

namespace epidwatch::search {

/// Only for x86-64 processors with AVX2 and FMA.
void search_with_avx2(const Field<float>& field, CpuPool& pool, int points);

}  // namespace epidwatch::search
