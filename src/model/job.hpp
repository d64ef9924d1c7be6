#pragma once

// The transfers of a job, as a whole and as one rank holds them.

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/clock.hpp"
#include "model/endpoint.hpp"

namespace fabricmark {

/// A transfer's position in its job.
using TransferId = std::int32_t;
/// A trigger counts signals. A job's triggers are numbered from 0.
using TriggerId = std::int32_t;
inline constexpr TriggerId no_trigger = -1;

/// A transfer is due at `start` after the window opens or, if it waits for a trigger, at `start`
/// after that trigger has had `signals` signals.
struct Transfer {
  Rank src{};
  Rank dst{};
  std::int64_t bytes{};
  Nanos start{};
  TriggerId waits_for = no_trigger;
  std::int32_t signals{};
  /// The sender signals the first when it knows that all has arrived, and the receiver signals the
  /// second when it has all.
  TriggerId on_sent = no_trigger;
  TriggerId on_received = no_trigger;
  /// This is its line in the file, or its step in a generated job.
  std::int32_t origin{};
  TransferId id{};
};

/// Only rank 0 and the head hold a whole job.
struct Job {
  /// Each has its position as its `id`.
  std::vector<Transfer> transfers;
  TriggerId triggers{};
  /// The file, which is empty for a generated job.
  std::string path{};
  /// A file needs this many endpoints, as that line of it shows.
  Rank nodes{};
  std::int32_t nodes_line{};
  /// What the user must be told, such as the unit that was taken for `start`.
  Strings notes{};
  /// The share of the senders' links that the transfers ask for, if they were drawn at a `load`.
  std::optional<double> offered_load{};
};

/// The receiver's knowledge of a transfer.
struct IncomingTransfer {
  TransferId id{};
  Rank src{};
  std::int64_t bytes{};
  TriggerId on_received = no_trigger;
};

/// One rank, the trigger's home, counts its signals. Others pass theirs to it in notices.
struct TriggerHome {
  TriggerId trigger{};
  Rank home{};
};

/// When a trigger has had `signals` signals, its home tells `waiter` so in a notice.
struct TriggerRelay {
  TriggerId trigger{};
  std::int32_t signals{};
  Rank waiter{};
};

/// What one rank holds of a job. Each list is sorted by its members, from the first.
struct JobPart {
  /// These are sorted by id.
  std::vector<Transfer> outgoing{};
  /// It has only those that signal a trigger on arrival.
  std::vector<IncomingTransfer> incoming{};
  /// It has each trigger that this rank signals, waits for or counts.
  std::vector<TriggerHome> homes{};
  std::vector<TriggerRelay> relays{};
  /// The peers to which it sends data or notices, and those from which it gets them.
  std::vector<Rank> targets{};
  std::vector<Rank> sources{};
  std::vector<Rank> notice_targets{};
  std::vector<Rank> notice_sources{};

  static auto members(auto& self) {
    return std::tie(self.outgoing, self.incoming, self.homes, self.relays, self.targets,
                    self.sources, self.notice_targets, self.notice_sources);
  }
};

}  // namespace fabricmark
