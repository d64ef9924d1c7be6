#include "results/flow_totals.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

namespace fabricmark {
namespace {

static_assert(sizeof(FlowTotal) <= 64, "a mask of 64 bits has one for each byte");

/// A flow that is kept whole, behind the packed ones.
struct OddFlow {
  std::size_t index{};
  FlowTotal flow;
};

/// A flow that failed differs from the others in most bytes, which they should not all have to
/// keep. So if only a few are not ok, this returns those.
std::vector<OddFlow> odd_flows(const std::vector<FlowTotal>& flows) {
  std::vector<OddFlow> odd;
  for (std::size_t index = 0; index < flows.size(); ++index) {
    if (!flows[index].ok()) odd.push_back({index, flows[index]});
  }
  constexpr std::size_t one_in = 16;
  if (odd.size() * one_in > flows.size()) odd.clear();
  return odd;
}

/// Returns a bit for each byte in which some flow differs from `model`.
std::uint64_t differing_bytes(const std::vector<FlowTotal>& flows, const FlowTotal& model,
                              bool only_ok) {
  using Words = std::array<std::uint64_t, sizeof(FlowTotal) / sizeof(std::uint64_t)>;
  const auto first = std::bit_cast<Words>(model);
  Words changes{};
  for (const FlowTotal& flow : flows) {
    if (only_ok && !flow.ok()) continue;
    const auto words = std::bit_cast<Words>(flow);
    for (std::size_t at = 0; at < words.size(); ++at) changes[at] |= words[at] ^ first[at];
  }
  const auto bytes = std::as_bytes(std::span(changes));
  std::uint64_t mask = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] != std::byte{}) mask |= std::uint64_t{1} << at;
  }
  return mask;
}

}  // namespace

FlowTotals::Packed::Packed(const std::vector<FlowTotal>& flows) : count_(flows.size()) {
  if (flows.empty()) return;
  const std::vector<OddFlow> odd = odd_flows(flows);
  const auto odd_bytes = std::as_bytes(std::span(odd));
  first_ = odd.empty() ? flows.front() : *std::ranges::find_if(flows, &FlowTotal::ok);
  differing_ = differing_bytes(flows, first_, !odd.empty());
  bytes_.resize(count_ * std::popcount(differing_) + odd_bytes.size());
  const auto whole = std::as_bytes(std::span(flows));
  std::byte* next = bytes_.data();
  for (auto left = differing_; left != 0; left &= left - 1) {
    for (std::size_t at = std::countr_zero(left); at < whole.size(); at += sizeof(FlowTotal))
      *next++ = whole[at];
  }
  std::ranges::copy(odd_bytes, next);
}

void FlowTotals::Packed::unpack(std::vector<FlowTotal>& flows, std::size_t first,
                                std::size_t most) const {
  flows.assign(std::min(most, count_ - first), first_);
  const auto whole = std::as_writable_bytes(std::span(flows));
  std::size_t start = first;
  for (auto left = differing_; left != 0; left &= left - 1, start += count_) {
    const std::byte* next = bytes_.data() + start;
#pragma GCC unroll 8
    for (std::size_t at = std::countr_zero(left); at < whole.size(); at += sizeof(FlowTotal))
      whole[at] = *next++;
  }
  for (auto at = count_ * std::popcount(differing_); at < bytes_.size(); at += sizeof(OddFlow)) {
    OddFlow odd;
    std::memcpy(static_cast<void*>(&odd), &bytes_[at], sizeof odd);
    if (odd.index >= first && odd.index - first < flows.size()) flows[odd.index - first] = odd.flow;
  }
}

void FlowTotals::Iterator::unpack_next() {
  // So few stay in the processor's first cache.
  constexpr std::size_t flows_at_a_time = 256;
  index_ = 0;
  flows_.clear();
  for (; src_ < std::ssize(all_->packed_); ++src_, unpacked_ = 0) {
    if (src_ != all_->open_src_) {
      all_->packed_[src_].unpack(flows_, unpacked_, flows_at_a_time);
    } else if (unpacked_ == 0) {
      flows_ = all_->open_;
    }
    unpacked_ += flows_.size();
    if (!flows_.empty()) return;
  }
}

std::vector<FlowTotal>::iterator FlowTotals::place_of(Rank src, Rank dst) {
  if (src != open_src_) {
    if (open_src_ >= 0) packed_[open_src_] = Packed(open_);
    if (src >= std::ssize(packed_)) packed_.resize(src + 1);
    std::exchange(packed_[src], {}).unpack(open_, 0, SIZE_MAX);
    open_src_ = src;
  }
  if (open_.empty() || open_.back().dst < dst) return open_.end();
  return std::ranges::lower_bound(open_, dst, {}, &FlowTotal::dst);
}

FlowTotal& FlowTotals::find_or_add(Rank src, Rank dst) {
  const auto place = place_of(src, dst);
  if (place != open_.end() && place->dst == dst) return *place;
  ++size_;
  return *open_.insert(place, {.src = src, .dst = dst});
}

FlowTotal* FlowTotals::find(Rank src, Rank dst) {
  if (src < 0 || src >= std::ssize(packed_)) return nullptr;
  const auto place = place_of(src, dst);
  return place != open_.end() && place->dst == dst ? &*place : nullptr;
}

}  // namespace fabricmark
