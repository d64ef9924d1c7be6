#include "patterns/shapes.hpp"

namespace fabricmark {
namespace {

std::unique_ptr<Pattern> lay_out_one_to_one(const Stage& stage) {
  auto pairs = std::make_unique<HostPairs>(stage.table);
  for (const int from : stage.from_hosts) {
    for (const int to : stage.to_hosts) {
      if (from == to) continue;
      pairs->add(from, to);
      return pairs;
    }
  }
  return pairs;
}

}  // namespace

extern const PatternKind one_to_one{.name = "one_to_one",
                                    .summary = "the first host sends to the second",
                                    .default_rails = Rails::same,
                                    .has_root = false,
                                    .has_senders = false,
                                    .lay_out = lay_out_one_to_one};

}  // namespace fabricmark
