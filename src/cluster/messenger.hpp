#pragma once

// This folder joins the ranks to each other and to the head that launched them: messages with
// deadlines, collectives over a tree, and the comparison of clocks. It alone calls MPI.

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "cluster/relay_grid.hpp"
#include "model/endpoint.hpp"
#include "model/host_loss.hpp"

namespace fabricmark {

/// An error that already says which rank it concerns.
class RankError : public RunError {
 public:
  using RunError::RunError;
};

/// Messages between ranks, never blocking inside MPI. Every wait has a deadline because each rank
/// watches its neighbours in the tree: they exchange pulses, and one that falls silent is named.
/// Only the main thread may use it.
class Messenger {
 public:
  Messenger();
  ~Messenger();

  Rank rank() const { return rank_; }
  Rank size() const { return size_; }

  void set_timeout(Nanos timeout) { timeout_ = timeout; }
  /// Sets how messages name a rank, once the hosts and devices are known.
  void set_names(std::function<std::string(Rank)> names) { names_ = std::move(names); }
  std::string name(Rank rank) const;
  /// Sets each rank's host. `exchange` needs them.
  void set_hosts(Strings hosts);
  /// After a RankError, the hosts that stopped hearing each other, if that was its cause.
  const std::vector<HostLoss>& losses() const { return losses_; }
  /// Sets what is called every few milliseconds during any wait, and returns what it replaces.
  std::function<void()> set_housekeeping(std::function<void()> housekeeping);

  /// Returns once the message is on its way.
  void send(Rank to, Bytes message);
  /// Returns once the receiver has asked for it, so that a fast sender cannot flood it.
  void hand_over(Rank to, Bytes message);
  Bytes receive(Rank from);
  /// Sends one message to each peer, and takes one from each, by way of the RelayGrid. Every rank
  /// must call it, and soon after a barrier, since each waits for ranks that are not its peers.
  std::map<Rank, Bytes> exchange(std::map<Rank, Bytes> outgoing);

  /// Keeps the pulses going. Call it often during long work. Throws a RankError if a neighbour is
  /// silent, or, on rank 0, if a rank has raised the alarm.
  void poll();

  /// Tells rank 0 that this rank cannot go on, and gives it time to save the file and end the job.
  /// Returns if it does not.
  void raise_alarm(const std::string& message) noexcept;

 private:
  struct Transfers;

  template <class Done>
  void wait_until(Nanos longest_sleep, Done&& done);
  void send_and_wait(Rank to, Bytes message, bool synchronous);
  bool try_receive(Rank& from, int tag, Bytes& message);
  std::map<Rank, Bytes> send_and_receive(std::map<Rank, Bytes> outgoing,
                                         const std::vector<Rank>& senders, Nanos patience);
  void watch_neighbours(Nanos now);
  Nanos pulse_interval() const;
  void note_loss(HostLoss loss, bool hearer_is_in_touch);
  void note_silence(Rank rank);

  Rank rank_ = 0;
  Rank size_ = 0;
  Nanos timeout_ = 60 * second;
  std::function<std::string(Rank)> names_;
  Strings hosts_;
  std::optional<RelayGrid> grid_;
  std::vector<HostLoss> losses_;
  std::function<void()> housekeeping_;
  std::unique_ptr<Transfers> transfers_;
  /// For each neighbour, how long we have listened since its last pulse.
  std::map<Rank, Nanos> silence_;
  Nanos last_polled_ = 0;
  Nanos last_pulse_ = 0;
  Nanos next_head_pulse_ = 0;
  int swaps_ = 0;
  bool polling_ = false;
};

}  // namespace fabricmark
