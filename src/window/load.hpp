#pragma once

#include "window/local_workloads.hpp"

namespace fabricmark {

/// A case's connected workloads on this rank. They serve one window, or several of a soak: the load
/// is then held from one to the next, for as long as every flow of the cluster moves.
class Load {
 public:
  /// Connects the flows. Every rank must make it.
  Load(RankSession& session, Case running, WindowKey key, const WindowOverrides& choice);

  const Case& running() const { return running_; }
  const std::vector<LocalWorkload>& workloads() const { return workloads_; }
  /// Returns the time since it began to connect.
  Nanos age() const { return monotonic_now() - began_; }
  template <class Act>
  void for_each_engine(Act&& act) const {
    for (const LocalWorkload& local : workloads_) {
      if (local.engine) act(*local.engine);
    }
  }

  /// Says whether it has the flows that such a window asks for. All ranks get the same answer.
  bool serves(WindowKey key, const WindowOverrides& choice) const;
  bool is_held() const { return is_held_; }
  /// Has the traffic go on after the next window, if the case's figures need no drain.
  void hold();
  /// Has the traffic end with the present window, or at once if that is over.
  void release();
  HeldLanes read_held();
  bool drained() const;

  /// Ends a load that is held between windows, closes its flows, and returns the causes of those
  /// that have failed since the last window. Every rank must call it.
  Strings end(Messenger& messenger);

 private:
  Nanos began_ = monotonic_now();
  /// The engines refer to it.
  Case running_;
  Bytes identity_;
  std::vector<LocalWorkload> workloads_;
  bool is_held_ = false;
};

}  // namespace fabricmark
