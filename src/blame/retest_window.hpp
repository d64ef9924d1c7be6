#pragma once

#include <unordered_map>

#include "blame/path_evidence.hpp"

namespace fabricmark {

/// A flow of one queue pair or socket, and the part that it is to test.
struct Retest {
  KeyedPath path;
  Part part;
};

/// Packs retests into one window. No two share a NIC or a link that both are known to cross.
class RetestWindow {
 public:
  /// `evidence` must outlive it.
  explicit RetestWindow(const PathEvidence& evidence)
      : evidence_(evidence), busy_nics_(evidence.fabric().size()) {}

  /// Where hosts limit their NICs together, a host has only one retest.
  bool is_free(Rank rank) const;
  bool uses(int link) const { return used_.contains(link); }
  /// Returns whether it fits. One that must be `alone` shares neither a host nor a link that it may
  /// cross. A good result needs no such care, since sharing can only make a flow worse.
  bool add(const Retest& retest, bool alone);
  const std::vector<Retest>& retests() const { return retests_; }

 private:
  const PathEvidence& evidence_;
  std::vector<bool> busy_nics_;
  /// These links and hosts are in use, and true means exclusively. A host's number is negative.
  std::unordered_map<int, bool> used_;
  std::vector<Retest> retests_;
};

}  // namespace fabricmark
