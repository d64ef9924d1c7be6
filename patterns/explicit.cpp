#include <fmt/core.h>
#include <deque>
#include <set>
#include "base/error.hpp"
#include "patterns/pattern.hpp"
#include "patterns/selection.hpp"

namespace fabricmark {

namespace {

/// An entry that names one endpoint on each side is taken as it is. One that names more stands for
/// the flows between them that the input permits.
class Listed final : public Pattern {
 public:
  explicit Listed(const PatternInput& input)
      : input_(input), leaving_(input.table.size()), reaching_(input.table.size()) {
    const Selector selector(input.table);
    for (const auto& flow : input.settings.flows) {
      const auto& entry =
          entries_.emplace_back(Entry{selector.select({flow.from}), selector.select({flow.to})});
      // A side is empty if all that it names is absent.
      if (!entry.from.empty() && !entry.to.empty()) require_flow(entry, flow.spelling);
      for (const Rank src : entry.from) leaving_[src].push_back(&entry);
      for (const Rank dst : entry.to) reaching_[dst].push_back(&entry);
    }
  }

  std::span<const Rank> targets(Rank self) const override { return peers(self, true); }
  std::span<const Rank> sources(Rank self) const override { return peers(self, false); }
  bool is_exact() const override { return true; }

 private:
  struct Entry {
    Ranks from;
    Ranks to;
  };

  bool allows(const Entry& entry, Rank src, Rank dst) const {
    if (entry.from.size() > 1 || entry.to.size() > 1) return input_.permits(src, dst);
    return src != dst && input_.may_initiate[src] != 0 && input_.may_be_target[dst] != 0;
  }

  void require_flow(const Entry& entry, const std::string& text) const {
    for (const Rank src : entry.from) {
      for (const Rank dst : entry.to) {
        if (allows(entry, src, dst)) return;
      }
    }
    throw InputError(
        fmt::format("\"{}\" gives no flow; join two different endpoints, or groups on different "
                    "hosts, that from, to and rails allow",
                    text));
  }

  /// Valid until the next call.
  std::span<const Rank> peers(Rank self, bool outgoing) const {
    std::set<Rank> found;
    for (const Entry* entry : (outgoing ? leaving_ : reaching_)[self]) {
      for (const Rank peer : outgoing ? entry->to : entry->from) {
        if (outgoing ? allows(*entry, self, peer) : allows(*entry, peer, self)) found.insert(peer);
      }
    }
    answer_.assign(found.begin(), found.end());
    return answer_;
  }

  const PatternInput& input_;
  std::deque<Entry> entries_;
  std::vector<std::vector<const Entry*>> leaving_;
  std::vector<std::vector<const Entry*>> reaching_;
  mutable Ranks answer_;
};

std::unique_ptr<Pattern> lay_out_explicit(const PatternInput& input) {
  return at_place(input.origins.of("flow_list"), [&] { return std::make_unique<Listed>(input); });
}

}  // namespace

/// The flows are those that are listed.
extern const PatternKind explicit_flows{
    .name = "explicit", .lay_out = lay_out_explicit, .has_list = true};

}  // namespace fabricmark
