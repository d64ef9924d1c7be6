#pragma once

#include <deque>
#include <memory>
#include "process/processing.hpp"
#include "traffic/engine.hpp"
#include "traffic/measure/worker_stats.hpp"
#include "traffic/worker/worker.hpp"

namespace fabricmark {

/// A worker in lock-step or in a job has `both`. Passive lanes need no worker.
enum class Role { sender, receiver, both, passive };

/// The lanes of one worker.
struct WorkerLanes {
  struct Member {
    std::size_t end;
    std::int64_t stream;
  };

  WorkerLanes(Role its_role, std::vector<Member> its_members)
      : role(its_role), members(std::move(its_members)), lane_states(members.size()) {}

  bool sends() const { return role == Role::sender || role == Role::both; }

  Role role;
  /// The lanes are numbered in this order.
  std::vector<Member> members;
  LaneStates lane_states;
  // These two are null in a plain workload.
  std::unique_ptr<WorkerPlan> plan;
  std::unique_ptr<WorkerStats> stats;
  /// Only a receiver has this, and only with `process`.
  std::unique_ptr<Processing> processing;

  std::unique_ptr<WorkerContext> context;
  std::unique_ptr<Worker> thread;
};

/// Divides a rank's lanes among its workers, and makes their plans. Passive lanes come last.
std::deque<WorkerLanes> assign_lanes(const EngineSetup& setup, const Protocol& protocol);

/// Returns a seed that is the same at both ends of a lane, and different for every other.
std::uint64_t lane_seed(const EngineSetup& setup, const WorkerLanes::Member& member,
                        std::uint64_t seed);

/// Returns the lane's share of `iterations`, or else INT64_MAX.
std::int64_t quota_of(const EngineSetup& setup, const WorkerLanes::Member& member);

/// Returns the operations in flight per lane under validation. Every rank reaches the same answer.
std::int64_t agreed_depth(const EngineSetup& setup, const Protocol& protocol);

}  // namespace fabricmark
