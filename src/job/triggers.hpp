#pragma once

// How a job's transfers depend on each other.

#include <numeric>
#include <optional>
#include <span>

#include "model/job.hpp"

namespace fabricmark {

/// Lists for each trigger the transfers that have some role in it.
class TransfersByTrigger {
 public:
  TransfersByTrigger(const Job& job, std::initializer_list<TriggerId Transfer::*> roles)
      : starts_(job.triggers + 2) {
    const auto for_each_entry = [&](auto&& visit) {
      for (const Transfer& each : job.transfers) {
        for (const auto role : roles) {
          if (each.*role != no_trigger) visit(each.*role, each.id);
        }
      }
    };
    for_each_entry([&](TriggerId trigger, TransferId /*id*/) { ++starts_[trigger + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    ids_.resize(starts_.back());
    for_each_entry([&](TriggerId trigger, TransferId id) { ids_[starts_[trigger + 1]++] = id; });
  }

  std::span<TransferId> of(TriggerId trigger) {
    return {ids_.data() + starts_[trigger], ids_.data() + starts_[trigger + 1]};
  }

 private:
  std::vector<std::int32_t> starts_;
  std::vector<TransferId> ids_;
};

struct StuckTransfer {
  TransferId transfer{};
  /// It has the remedy too.
  std::string cause;
};

/// Returns a transfer that could never start, if there is one.
std::optional<StuckTransfer> find_stuck_transfer(const Job& job);

}  // namespace fabricmark
