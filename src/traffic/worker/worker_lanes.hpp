#pragma once

#include <deque>
#include <memory>
#include "traffic/engine.hpp"
#include "traffic/measure/worker_stats.hpp"
#include "traffic/worker/worker.hpp"

namespace fabricmark {

/// A worker in lock-step has `both`. Passive lanes need no worker.
enum class Role { sender, receiver, both, passive };

/// The lanes of one worker.
struct Team {
  struct Member {
    std::size_t end;
    std::int64_t stream;
  };

  Team(Role its_role, std::vector<Member> its_members)
      : role(its_role), members(std::move(its_members)), book(members.size()) {}

  bool sends() const { return role == Role::sender || role == Role::both; }

  Role role;
  /// By lane.
  std::vector<Member> members;
  LaneBook book;
  // Null in a plain workload.
  std::unique_ptr<Brief> brief;
  std::unique_ptr<Ledger> ledger;

  std::unique_ptr<Duty> duty;
  std::unique_ptr<Worker> worker;
};

/// Deals a rank's lanes to its workers, and briefs them. Passive lanes form the last team.
std::deque<Team> form_teams(const EngineSetup& setup, const Protocol& protocol);

/// The same at both ends of a lane, and different for every other.
std::uint64_t lane_seed(const EngineSetup& setup, const Team::Member& member, std::uint64_t seed);

/// Operations in flight per lane under validation. Every rank reaches the same answer.
std::int64_t agreed_depth(const EngineSetup& setup, const Protocol& protocol);

}  // namespace fabricmark
