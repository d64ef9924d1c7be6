#include "transport/dpdk/packet_sender.hpp"

namespace fabricmark {

PacketSender::PacketSender(const PacketQueue& queue, const WorkerPlan& plan,
                           LaneStates& lane_states, std::int64_t batch, GpuValidator* validator)
    : queue_(queue),
      plan_(plan),
      lane_states_(lane_states),
      validator_(validator),
      lanes_(lane_states.size()),
      waiting_(lanes_.size()),
      heads_(batch),
      bodies_(batch) {
  shares_.reserve(heads_.size());
}

bool PacketSender::take_buffers(std::size_t count) {
  if (count_ + count > heads_.size()) return false;
  const auto heads = std::span(heads_).subspan(count_, count);
  if (!queue_.heads().take(heads)) return false;
  if (queue_.bodies() == nullptr ||
      queue_.bodies()->take(std::span(bodies_).subspan(count_, count)))
    return true;
  dpdk().rte_pktmbuf_free_bulk(heads.data(), static_cast<unsigned>(count));
  return false;
}

void PacketSender::compose(Lane lane, std::int64_t sequence, std::int64_t size, std::uint64_t key,
                           std::uint32_t sent_ns) {
  const Stamp stamp{static_cast<std::uint32_t>(sequence), sent_ns};
  const auto body_size = static_cast<std::uint16_t>(size - udp_stamp_size);
  rte_mbuf* const head = heads_[count_];
  head->pkt_len = head->data_len = frame_head_bytes + body_size;
  std::span body(data_of(head) + frame_head_bytes, body_size);
  if (queue_.bodies() != nullptr) {
    rte_mbuf* rest = bodies_[count_];
    rest->data_off = 0;
    rest->data_len = body_size;
    body = {data_of(rest), body_size};
    head->data_len = frame_head_bytes;
    // To mlx5, a segment of length zero means 2 GiB.
    if (body.empty()) {
      dpdk().rte_pktmbuf_free_bulk(&rest, 1);
    } else {
      head->next = rest;
      head->nb_segs = 2;
    }
  }
  ++count_;

  const bool validate = plan_.protocol.validate;
  if (validate && !body.empty()) {
    const Payload payload = Payload(key_with(key, stamp), sequence).from_word(1);
    validator_ != nullptr ? validator_->stamp(body, {payload}) : payload.stamp(body);
  }
  std::optional<WordSum> sum;
  if (queue_.offloads_checksums()) {
    head->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_UDP_CKSUM;
    head->l2_len = ethernet_header_bytes;
    head->l3_len = ip_header_bytes;
  } else {
    sum = validate ? WordSum::of(body) : WordSum::of_repeated(HostBuffer::filler, body_size);
  }
  lanes_[lane].writer.write(data_of(head), size, stamp, sum);
}

void PacketSender::add_reply(Lane lane, std::int64_t sequence) {
  if (!lane_states_.is_open(lane) || !take_buffers(1)) return;
  const LanePlan& plan = plan_.lanes[lane];
  compose(lane, sequence, std::max(plan.messages.spec(sequence).answer_size, udp_stamp_size),
          plan.answer_key(), 0);
}

void PacketSender::compose_burst() {
  shares_.clear();
  next_share_ = 0;
  const auto now = static_cast<std::uint32_t>(monotonic_now());
  while (first_waiting_ != last_waiting_ && count_ < heads_.size()) {
    const Lane lane = waiting_[first_waiting_ % waiting_.size()];
    SendingLane& state = lanes_[lane];
    if (!lane_states_.is_open(lane)) state.next = state.staged;
    const auto count = std::min<std::size_t>(state.staged - state.next, heads_.size() - count_);
    if (count > 0) {
      if (!take_buffers(count)) return;
      shares_.emplace_back(lane, count);
    }
    const LanePlan& plan = plan_.lanes[lane];
    for (const auto end = state.next + static_cast<std::int64_t>(count); state.next < end;
         ++state.next)
      compose(lane, state.next, plan.messages.spec(state.next).size, plan.key, now);
    ++first_waiting_;
    state.is_waiting = false;
    if (state.next < state.staged) enqueue(lane);
  }
}

void PacketSender::transmit_burst() {
  if (has_sent()) return;
  if (count_ == 0) compose_burst();
  if (gone_ == taken_ && taken_ < count_) {
    if (validator_ != nullptr) validator_->wait();
    const auto taken = queue_.send(std::span(heads_).subspan(taken_, count_ - taken_));
    taken_ += taken;
    moves_ += taken;
  }
  std::int64_t pushed = 0;
  while ((pushed = queue_.push()) > 0) ++moves_;
  if (pushed < 0 && pushed != -EAGAIN && pushed != -ENOBUFS && pushed != -EINTR) [[unlikely]] {
    for (Lane lane = 0; lane < lanes_.size(); ++lane)
      lane_states_.fail_in_call(lane, static_cast<int>(-pushed));
  }
  if (pushed < 0) return;
  if (!shares_.empty()) unreported_ = taken_ - gone_;
  gone_ = taken_;
  if (gone_ == count_) count_ = taken_ = gone_ = 0;
}

}  // namespace fabricmark
