#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "patterns/shapes.hpp"

namespace fabricmark {
namespace {

std::unique_ptr<Pattern> lay_out_many_to_one(const PatternInput& input) {
  const Rank root = choose_root(input, Star::Way::inward);
  Ranks leaves = possible_leaves(input, root, Star::Way::inward);
  if (const auto senders = input.settings.senders) {
    if (*senders > std::ssize(leaves)) {
      throw Unsupported(
          ExitStatus::bad_input,
          fmt::format("{}: {} is more than the {} that can send to rank {}; lower it or add hosts",
                      input.origins.of("senders"), *senders,
                      counted(std::ssize(leaves), "endpoint"), root));
    }
    // The root's rail first, and a NIC of every host before a second NIC of any.
    const auto order = [&table = input.table, root](Rank rank) {
      return std::tuple(table.rail_of(rank) != table.rail_of(root), table.rail_of(rank),
                        table.host_of(rank));
    };
    std::sort(leaves.begin(), leaves.end(), [&](Rank a, Rank b) { return order(a) < order(b); });
    leaves.resize(*senders);
  }
  return std::make_unique<Star>(root, std::move(leaves), Star::Way::inward);
}

}  // namespace

/// The endpoints of the other hosts send to the root.
extern const PatternKind many_to_one{.name = "many_to_one",
                                     .default_rails = Rails::all,
                                     .has_root = true,
                                     .has_senders = true,
                                     .lay_out = lay_out_many_to_one};

}  // namespace fabricmark
