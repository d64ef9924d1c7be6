#pragma once

#include "model/operations.hpp"
#include "model/settings_fwd.hpp"
#include "patterns/endpoint_table.hpp"

namespace fabricmark {

/// Which entries of a workload's mix each initiator follows: those that name it, or else those
/// that name nobody. `table` and `workload` must outlive it.
class MixMap {
 public:
  MixMap(const EndpointTable& table, const Workload& workload);

  /// Returns a weight for each kind of message, in the order of `kinds_of`.
  std::vector<std::int64_t> weights(Rank initiator) const;
  /// Throws an InputError if an initiator has no entry.
  void require_entries() const;

 private:
  const EndpointTable& table_;
  const Workload& workload_;
  Mix entries_;
  std::vector<MessageKind> kinds_;
  /// This has the ranks that each entry names.
  std::vector<Ranks> named_;
};

}  // namespace fabricmark
