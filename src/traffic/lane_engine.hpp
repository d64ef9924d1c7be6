#pragma once

#include <deque>
#include <memory>

#include "traffic/engine.hpp"
#include "traffic/worker.hpp"

namespace fabricmark {

enum class Role { sender, receiver, passive };

/// The lanes of one worker, all in one role.
struct Team {
  struct Member {
    std::size_t end;
    std::int64_t stream;
  };

  Team(Role its_role, std::vector<Member> its_members)
      : role(its_role), members(std::move(its_members)), book(members.size()) {}

  Role role;
  /// By lane.
  std::vector<Member> members;
  LaneBook book;
  std::unique_ptr<Duty> duty;
  std::unique_ptr<Worker> worker;
};

/// What verbs and sockets share: dealing lanes to workers, running them, and reading their meters.
/// A subclass must call `abandon` in its destructor, before its queues go.
class LaneEngine : public Engine {
 public:
  std::size_t worker_count() const final;
  void start(const Timeline& timeline, std::span<const WorkerPlace> places) final;
  void collect(Harvest& harvest) override;
  bool drained() const final;
  void stop() final;
  std::vector<EndReport> reports() const final;
  std::vector<Stint> stints() const final;
  StringMap effective() const override;

 protected:
  struct Rules {
    Role initiator;
    Role target;
    /// Whose count is the goodput. A sender that does not decide knows nothing of arrival.
    Role decider;
  };

  LaneEngine(EngineSetup setup, Rules rules);

  const EngineSetup& setup() const { return setup_; }
  const WorkloadSettings& settings() const { return setup_.workload.settings; }
  /// Passive lanes form one team, which has no worker.
  std::deque<Team>& teams() { return teams_; }
  const std::deque<Team>& teams() const { return teams_; }
  void fail_to_connect(std::size_t end, const std::string& cause);
  bool is_connected(std::size_t end) const { return connect_errors_[end].empty(); }
  void abandon();

 private:
  /// The worker's whole window: calls drive_sender or drive_receiver.
  virtual void work(std::size_t team, Duty& duty) = 0;
  virtual std::string explain_completion(const Fault& fault) const = 0;
  /// Addresses, MTU and class, for a failed flow's cause.
  virtual std::string describe_path(std::size_t end) const = 0;
  virtual std::int64_t largest_completion(std::size_t team, Lane lane) const = 0;
  virtual Nanos stall_timeout() const { return setup_.window.flow_timeout; }

  Role role_of(const FlowEnd& end) const {
    return end.initiator ? rules_.initiator : rules_.target;
  }
  void deal_lanes(Role role);
  std::vector<std::uint32_t> columns_of(const Team& team) const;
  void collect_samples(Role role, std::int64_t& taken, std::vector<Sample>& samples);
  std::string explain(const Team& team, Lane lane) const;

  EngineSetup setup_;
  Rules rules_;
  std::deque<Team> teams_;
  Strings connect_errors_;
  std::int64_t sender_frames_taken_ = 0;
  std::int64_t receiver_frames_taken_ = 0;
};

}  // namespace fabricmark
