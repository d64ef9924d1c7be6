#pragma once

#include <cstdio>

#include "output/rows.hpp"

namespace fabricmark {

void print_csv_names(std::FILE* out, const Row& row);

/// Null is an empty field.
void print_csv_values(std::FILE* out, const Row& row);

}  // namespace fabricmark
