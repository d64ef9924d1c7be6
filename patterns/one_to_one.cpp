#include "patterns/shapes.hpp"

namespace fabricmark {
namespace {

std::unique_ptr<Pattern> lay_out_one_to_one(const PatternInput& input) {
  auto pairs = std::make_unique<HostPairs>(input.table);
  for (const int from : input.from_hosts) {
    for (const int to : input.to_hosts) {
      if (from == to) continue;
      pairs->add(from, to);
      return pairs;
    }
  }
  return pairs;
}

}  // namespace

/// The first host sends to the second.
extern const PatternKind one_to_one{.name = "one_to_one", .lay_out = lay_out_one_to_one};

}  // namespace fabricmark
