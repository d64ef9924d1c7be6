// The faults of STRICT_CORRUPT.

#include <algorithm>

#include "delivery.hpp"

namespace strict {
namespace {

constexpr std::size_t smallest_victim = 64;

/// The last payloads of the two queue pairs that sent most recently.
class RecentPayloads {
 public:
  void note(std::uint32_t pair, std::string_view payload) {
    const std::lock_guard guard(mutex_);
    if (pair != latest_pair_) latest_.swap(earlier_);
    latest_pair_ = pair;
    latest_ = payload;
  }

  std::string last_of_another(std::uint32_t pair) {
    const std::lock_guard guard(mutex_);
    return pair != latest_pair_ ? latest_ : earlier_;
  }

 private:
  std::mutex mutex_;
  std::uint32_t latest_pair_ = 0;
  std::string latest_;
  std::string earlier_;
};

/// Never destroyed, since a context's thread may outlast main.
RecentPayloads& recent_payloads() {
  static auto& all = *new RecentPayloads;
  return all;
}

bool is_due(Pair& sender) {
  return sender.damageable_messages++ >= knobs().damage_at && sender.tally.corrupted == 0;
}

bool overwrite(std::string& payload, const std::string& other) {
  return other.copy(payload.data(), payload.size()) > 0;
}

bool damage(const Pair& sender, std::string& payload) {
  switch (knobs().damage) {
    case Damage::flip: payload[37] ^= 0x10; return true;
    case Damage::swap: std::swap_ranges(&payload[16], &payload[32], &payload[48]); return true;
    case Damage::stale: return overwrite(payload, sender.previous_payload);
    default: return overwrite(payload, recent_payloads().last_of_another(sender.qp_num));
  }
}

}  // namespace

std::string_view in_transit(Pair& sender, std::string_view payload) {
  static thread_local std::string damaged;
  const Damage kind = knobs().damage;
  if (kind == Damage::none || kind == Damage::atomic || payload.size() < smallest_victim)
    return payload;
  const bool strikes = is_due(sender) && damage(sender, damaged = payload);
  sender.tally.corrupted += strikes ? 1 : 0;
  if (kind == Damage::stale && sender.tally.corrupted == 0) sender.previous_payload = payload;
  if (kind == Damage::foreign) recent_payloads().note(sender.qp_num, payload);
  return strikes ? std::string_view(damaged) : payload;
}

bool repeats_atomic(Pair& sender) {
  if (knobs().damage != Damage::atomic || !is_due(sender)) return false;
  ++sender.tally.corrupted;
  return true;
}

}  // namespace strict
