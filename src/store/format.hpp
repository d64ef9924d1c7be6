#pragma once

#include "model/run_record.hpp"
#include "store/table.hpp"

namespace fabricmark {

inline constexpr const char* format_name = "fabricmark";

/// Every table of a result file.
const std::vector<const TableSpec*>& all_tables();

/// The tables of docs/result-file.md.
std::string format_reference();

}  // namespace fabricmark
