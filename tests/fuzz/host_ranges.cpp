#include <set>

#include "base/ranges.hpp"
#include "fuzzing.hpp"
#include "scenario/host_file.hpp"
#include "scenario/host_list.hpp"
#include "text/text_file.hpp"

namespace {

/// Longer lists only slow the search.
constexpr std::size_t most_folded = 2000;

auto set_of(const auto& list) { return std::set(list.begin(), list.end()); }

}  // namespace

void fabricmark::try_input(const std::string& text) {
  const auto names = if_accepted([&] { return expand_names(text); });
  if (names && !names->empty() && names->size() <= most_folded)
    require(set_of(expand_names(fold_names(*names))) == set_of(*names), "names come back");

  const auto numbers = if_accepted([&] { return expand_numbers(text); });
  if (numbers && numbers->size() <= most_folded)
    require(set_of(expand_numbers(fold_numbers(*numbers))) == set_of(*numbers),
            "numbers come back");

  const auto hosts =
      if_accepted([&] { return parse_host_file("hosts", plain_text("hosts", text)); });
  if (!hosts || hosts->size() > most_folded) return;
  for (const auto& host : *hosts) check_host_name(host);
  require(expand_names(fold_in_order(*hosts)) == *hosts, "a host file's order is kept");
}
