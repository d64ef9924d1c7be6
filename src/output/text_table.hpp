#pragma once

#include <string>
#include <vector>

#include "base/text.hpp"

namespace fabricmark {

/// Lines up `rows` in columns. `alignment` has an 'l' or an 'r' for each, and defaults to 'l'. A
/// column that is empty below its heading is left out.
std::string format_table(const std::vector<Strings>& rows, std::string_view indent,
                         std::string_view alignment = "");

/// Cuts a long list of ranges after a whole item.
std::string abridge(const std::string& list, std::size_t most = 48);

}  // namespace fabricmark
