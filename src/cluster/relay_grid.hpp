#pragma once

// The routes of messages between peers. No message is sent here.

#include <vector>

#include "base/text.hpp"
#include "model/endpoint.hpp"

namespace fabricmark {

/// The ranks stand in a square. A message goes along its sender's row to a relay, and then along
/// the relay's column. So a rank talks to about 2 √N others, whoever its peers are.
class RelayGrid {
 public:
  /// `hosts` has each rank's host. A host's ranks stand side by side, so that their rows and
  /// columns lead to few other hosts.
  explicit RelayGrid(const Strings& hosts);

  Rank relay(Rank from, Rank to) const;
  /// The relays of a rank's messages. Like the next two lists, it includes the rank itself.
  std::vector<Rank> relays_of(Rank rank) const;
  /// The ranks that have `relay` among their relays.
  std::vector<Rank> senders_to(Rank relay) const;
  std::vector<Rank> column_of(Rank rank) const;

 private:
  Rank size() const { return static_cast<Rank>(ranks_.size()); }
  Rank row_start(Rank rank) const { return places_.at(rank) / width_ * width_; }
  /// The gaps in the last row are filled by the ranks above them.
  Rank at(Rank place) const { return ranks_[place < size() ? place : place - width_]; }

  /// These are the rank at each place, row by row, and the place of each rank.
  std::vector<Rank> ranks_;
  std::vector<Rank> places_;
  Rank width_ = 1;
};

}  // namespace fabricmark
