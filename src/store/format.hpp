// This folder writes and reads the result file. `ResultWriter` keeps it whole at every instant,
// `ResultReader` opens every format, and `ResultClaim` keeps other runs from it. Only the files
// hdf5_* and legacy/ call HDF5.
#pragma once

#include "store/table.hpp"

namespace fabricmark {

inline constexpr const char* format_name = "fabricmark";

/// Returns the description of each of `Tables`.
const std::vector<const TableSpec*>& all_tables();

/// Returns the text of docs/tables.md.
std::string format_reference();

}  // namespace fabricmark
