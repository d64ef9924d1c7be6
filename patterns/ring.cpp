#include "patterns/shapes.hpp"

namespace fabricmark {
namespace {

std::unique_ptr<Pattern> lay_out(const Stage& stage) {
  auto pairs = std::make_unique<HostPairs>(stage.grid);
  const auto& hosts = stage.hosts;
  for (std::size_t i = 0; i < hosts.size(); ++i)
    pairs->add(hosts[i], hosts[(i + 1) % hosts.size()]);
  return pairs;
}

}  // namespace

extern const PatternKind ring{.name = "ring",
                              .summary = "each host sends to the next",
                              .default_rails = Rails::same,
                              .has_root = false,
                              .has_senders = false,
                              .lay_out = lay_out};

}  // namespace fabricmark
