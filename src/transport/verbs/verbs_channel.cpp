#include "transport/verbs/verbs_channel.hpp"

namespace fabricmark {

namespace {

constexpr std::uint32_t probe_bit = 1U << 31;

std::uint32_t tag_of(std::int64_t sequence) {
  return static_cast<std::uint32_t>(sequence) & ~probe_bit;
}

std::span<std::byte> bytes_at(std::byte* data, std::int64_t size) {
  return {data, static_cast<std::size_t>(size)};
}

}  // namespace

VerbsChannel::VerbsChannel(WorkerQueues& queues, LaneStates& lane_states, WorkerStats& stats,
                           Setup setup)
    : queues_(queues),
      lane_states_(lane_states),
      stats_(stats),
      plan_(setup.plan),
      protocol_(plan_.protocol),
      setup_(std::move(setup)),
      reply_depth_(static_cast<std::uint32_t>(
          std::min<std::int64_t>(queues.shape().send_depth, most_replies(plan_.depth)))),
      requests_(2 * plan_.batch),
      segments_(requests_.size()) {
  for (const Region& region : setup_.regions) lanes_.push_back({region});
  for (const MessageSpec& spec : protocol_.specs) {
    forms_.push_back(form_of(spec.carried_as, spec.size));
    has_atomics_ = has_atomics_ || is_atomic(spec.op);
  }
  for (std::size_t index = 0; index < requests_.size(); ++index) {
    requests_[index].sg_list = &segments_[index];
    if (index > 0) requests_[index - 1].next = &requests_[index];
  }
}

void VerbsChannel::open(Lane lane, const Destination& destination) {
  const LanePlan& plan = plan_.lanes[lane];
  LaneState& state = lanes_[lane];
  state.destination = destination;
  const Slots& slots = state.region.slots;
  state.local_slots = {slots.stride, slots.count, plan.key};
  state.remote_slots = {slots.stride, destination.region.slots, plan.key};
  state.listens = plan.initiator ? plan.releases || plan.messages.any(&MessageSpec::answered)
                                 : plan.messages.any(&MessageSpec::seen);

  const QueueShape& shape = queues_.shape();
  if (!state.listens || (shape.shares_receives && receives_made_ > 0)) return;
  for (std::uint32_t count = 0; count < shape.receive_depth; ++count)
    stage_receive(lane, receives_made_++);
  post_receives();
}

VerbsChannel::RequestForm VerbsChannel::form_of(Operation op, std::int64_t size) const {
  const bool inlined =
      size > 0 && size <= queues_.shape().inline_size && (is_write(op) || is_send(op));
  // To mlx5, a segment of length zero means 2 GiB.
  return {static_cast<std::uint32_t>(size), size > 0 ? 1 : 0, opcode_of(op),
          inlined ? unsigned{IBV_SEND_INLINE} : 0};
}

ibv_send_wr& VerbsChannel::add_request(LaneState& state, Operation op, std::uint32_t tag,
                                       const std::byte* data, std::int64_t size,
                                       std::uint64_t remote_offset) {
  const RequestForm form = form_of(op, size);
  segments_[staged_] = {reinterpret_cast<std::uint64_t>(data), form.length, state.region.local_key};
  ibv_send_wr& request = requests_[staged_++];
  form.apply(request, tag);
  address_request(request, state.destination, remote_offset);
  return request;
}

void VerbsChannel::stage(Lane lane, std::int64_t first, std::span<const std::uint32_t> kinds) {
  lanes_[lane].in_flight += static_cast<std::uint32_t>(kinds.size());
  while (!kinds.empty()) {
    const auto count = std::min<std::size_t>(
        protocol_.validate ? 1 : setup_.signal_interval - unsignalled_, kinds.size());
    if (protocol_.validate) {
      stage_checked(lane, first, protocol_.specs[kinds[0]]);
    } else {
      stage_unchecked(lane, first, kinds.first(count));
    }
    first += static_cast<std::int64_t>(count);
    kinds = kinds.subspan(count);
    unsignalled_ += static_cast<std::uint32_t>(count);
    if (unsignalled_ == setup_.signal_interval) signal(lane, staged_ - 1);
  }
}

void VerbsChannel::stage_unchecked(Lane lane, std::int64_t first,
                                   std::span<const std::uint32_t> kinds) {
  // The copies can stay in registers, since no store to a request can change them.
  LaneState& state = lanes_[lane];
  const Destination to = state.destination;
  const std::uint64_t address = state.region.address();
  const std::uint32_t key = state.region.local_key;
  const bool has_atomics = has_atomics_;
  SlotWalk local = state.local_slots;
  SlotWalk remote = state.remote_slots;
  const RequestForm* const forms = forms_.data();
  ibv_send_wr* request = &requests_[staged_];
  ibv_sge* segment = &segments_[staged_];
  for (const std::uint32_t kind : kinds) {
    *segment++ = {address + local.next(), forms[kind].length, key};
    forms[kind].apply(*request, tag_of(first++));
    if (has_atomics) set_idle_operands(*request);
    address_request(*request++, to, remote.next());
  }
  staged_ += kinds.size();
  state.local_slots = local;
  state.remote_slots = remote;
}

void VerbsChannel::stage_checked(Lane lane, std::int64_t sequence, const MessageSpec& spec) {
  LaneState& state = lanes_[lane];
  const SlotMap& slots = setup_.slots;
  const std::uint64_t key = plan_.lanes[lane].key;
  std::byte* data = state.region.slot(slots.own(sequence));
  const auto remote_slot = spec.is_read()       ? slots.source(sequence)
                           : is_atomic(spec.op) ? slots.word()
                                                : slots.own(sequence);
  auto& request = add_request(state, spec.carried_as, tag_of(sequence), data, spec.size,
                              remote_slot * state.region.slots.stride);
  if (is_atomic(spec.op)) {
    const auto before = first_atomic_value(key) + state.atomics_posted++;
    set_operands(request, before, before + 1);
  } else if (!spec.is_read()) {
    setup_.access.stamp(state.region, bytes_at(data, spec.size), Payload(key, sequence));
  }
  if (spec.noticed) add_request(state, Operation::send_imm, tag_of(sequence), nullptr, 0, 0);
}

void VerbsChannel::post_extra(Lane lane, std::int64_t sequence, bool probe) {
  LaneState& state = lanes_[lane];
  const LanePlan& plan = plan_.lanes[lane];
  const MessageSpec& spec = plan.messages.spec(sequence);
  if (probe || spec.answer_size == 0) {
    add_request(state, Operation::send_imm, tag_of(sequence) | (probe ? probe_bit : 0), nullptr, 0,
                0);
  } else if (protocol_.validate) {
    std::byte* data = state.region.slot(setup_.slots.source(state.replies++));
    setup_.access.stamp(state.region, bytes_at(data, spec.answer_size),
                        Payload(plan.answer_key(), sequence));
    add_request(state, spec.carried_as, tag_of(sequence), data, spec.answer_size,
                setup_.slots.pong(sequence) * state.region.slots.stride);
  } else {
    add_request(state, spec.carried_as, tag_of(sequence),
                state.region.base + state.local_slots.next(), spec.answer_size,
                state.remote_slots.next());
  }
  ++state.extras_in_flight;
  signal(lane, staged_ - 1);
  flush(lane);
}

/// On a lossy transport, a reply for which there is no room is one more loss.
void VerbsChannel::answer(Lane lane, std::int64_t sequence) {
  LaneState& state = lanes_[lane];
  if (!lane_states_.is_open(lane)) return;
  if (state.owed == 0 && may_reply(state)) return post_extra(lane, sequence, false);
  if (!protocol_.lossy && state.owed++ == 0) state.next_owed = sequence;
}

void VerbsChannel::probe(Lane lane, std::int64_t sequence) {
  if (lanes_[lane].extras_in_flight == 0) post_extra(lane, sequence, true);
}

std::uint32_t VerbsChannel::take_sent(Lane lane, std::uint32_t count) {
  LaneState& state = lanes_[lane];
  // A completion for work that is not in flight must not become a figure.
  if (count > state.in_flight || (count == 0 && state.extras_in_flight == 0)) [[unlikely]] {
    lane_states_.fail_in_call(lane, EPROTO);
    return 0;
  }
  state.in_flight -= count;
  for (std::uint32_t done = 0; protocol_.validate && done < count; ++done)
    check_result(lane, state.completed++);
  if (count > 0) return count;

  --state.extras_in_flight;
  const LanePlan& plan = plan_.lanes[lane];
  for (; state.owed > 0 && may_reply(state) && lane_states_.is_open(lane); --state.owed) {
    if (!plan.releases)
      state.next_owed = plan.messages.next(state.next_owed, &MessageSpec::answered);
    post_extra(lane, state.next_owed++, false);
  }
  return 0;
}

void VerbsChannel::check_result(Lane lane, std::int64_t sequence) {
  LaneState& state = lanes_[lane];
  const LanePlan& plan = plan_.lanes[lane];
  const MessageSpec& spec = plan.messages.spec(sequence);
  ValidationResult& validation = stats_.lanes[lane].validation;
  std::byte* data = state.region.slot(setup_.slots.own(sequence));
  if (spec.is_read())
    setup_.access.check(state.region, bytes_at(data, spec.size), validation, sequence,
                        plan.answer_key(), setup_.slots.read_payload(sequence));
  if (!is_atomic(spec.op)) return;

  const std::uint64_t found = setup_.access.load(state.region, data);
  const auto expected = first_atomic_value(plan.key) + state.atomics_completed++;
  // The first reply that is right in only one byte order shows this NIC's.
  if (!state.swaps_atomics && (found == expected) != (__builtin_bswap64(found) == expected))
    state.swaps_atomics = found != expected;
  validation.checked_bytes += atomic_size;
  validation.compare(sequence, ValidationResult::Flaw::atomic, expected,
                     state.swaps_atomics == true ? __builtin_bswap64(found) : found);
}

std::optional<VerbsChannel::Heard> VerbsChannel::take_received(const Completion& completion) {
  const Lane lane = completion.lane;
  LaneState& state = lanes_[lane];
  const LanePlan& plan = plan_.lanes[lane];
  if (!state.listens || (protocol_.lossy && !completion.immediate)) [[unlikely]]
    return std::nullopt;

  Heard heard{state.next_heard, false};
  if (protocol_.lossy) {
    heard = {widen_sequence(*completion.immediate, 31, state.next_heard),
             (*completion.immediate & probe_bit) != 0};
    if (heard.sequence < 0) [[unlikely]]
      return std::nullopt;
  } else if (!plan.releases) {
    heard.sequence = plan.messages.next(
        state.next_heard, plan.initiator ? &MessageSpec::answered : &MessageSpec::seen);
  }
  state.next_heard = std::max(state.next_heard, heard.sequence + 1);

  if (heard.probe && !plan.initiator) {
    if (may_reply(state) && lane_states_.is_open(lane)) post_extra(lane, heard.sequence, true);
    return std::nullopt;
  }
  if (protocol_.validate && !heard.probe) check_message(completion, heard.sequence);
  return heard;
}

void VerbsChannel::check_message(const Completion& completion, std::int64_t sequence) {
  const LanePlan& plan = plan_.lanes[completion.lane];
  const MessageSpec& spec = plan.messages.spec(sequence);
  const std::int64_t size = plan.initiator ? spec.answer_size : spec.size;
  ValidationResult& validation = stats_.lanes[completion.lane].validation;
  if (completion.immediate)
    validation.compare(sequence, ValidationResult::Flaw::immediate, tag_of(sequence),
                       *completion.immediate);
  validation.compare(sequence, ValidationResult::Flaw::length, spec.noticed ? 0 : size,
                     completion.length - setup_.receive_offset);
  if (size == 0) return;

  const SlotMap& slots = setup_.slots;
  const Region& region = is_send(spec.op) ? *setup_.receive_slots : lanes_[completion.lane].region;
  std::byte* data =
      is_send(spec.op)
          ? region.slot(static_cast<std::uint32_t>(completion.id)) + setup_.receive_offset
          : region.slot(plan.initiator ? slots.pong(sequence) : slots.own(sequence));
  setup_.access.check(region, bytes_at(data, size), validation, sequence,
                      plan.initiator ? plan.answer_key() : plan.key, sequence);
}

/// RC waits for a receive. The others would lose a message without our knowing, so half of their
/// receives stay posted.
bool VerbsChannel::hand_to_processing(const Completion& completion) {
  std::uint32_t& held = held_by(completion.lane);
  if (protocol_.lossy &&
      (2 * held >= queues_.shape().receive_depth || !setup_.processing->has_room())) {
    ++stats_.lanes[completion.lane].processing_drops;
    return false;
  }
  ++held;
  const auto slot = static_cast<std::uint32_t>(completion.id);
  const auto data = bytes_at(setup_.receive_slots->slot(slot), completion.length);
  setup_.processing->add(data.subspan(setup_.receive_offset),
                         std::uint64_t{completion.lane} << 32 | slot);
  last_to_process_ = data.data() + std::max<std::size_t>(data.size(), 1) - 1;
  return true;
}

void VerbsChannel::publish_to_processing() {
  const std::byte* written = std::exchange(last_to_process_, nullptr);
  if (setup_.receive_slots->on_gpu) setup_.access.flush(*setup_.receive_slots, written);
  setup_.processing->publish();
}

void VerbsChannel::repost_processed() {
  setup_.processing->release_finished([this](std::uint64_t token) {
    const auto lane = static_cast<Lane>(token >> 32);
    --held_by(lane);
    stage_receive(lane, static_cast<std::uint32_t>(token));
  });
  post_receives();
}

void VerbsChannel::stage_receive(Lane lane, std::uint32_t slot) {
  const bool shared = queues_.shape().shares_receives;
  if (!shared && !lane_states_.is_open(lane)) return;
  if (staged_receives_ == receives_.size() || (lane != receiving_lane_ && !shared)) post_receives();
  receiving_lane_ = lane;

  LaneState& state = lanes_[lane];
  const Region& region = setup_.receive_slots ? *setup_.receive_slots : state.region;
  const std::byte* data =
      setup_.receive_slots ? region.slot(slot) : region.base + state.local_slots.next();
  receive_segments_[staged_receives_] = {reinterpret_cast<std::uint64_t>(data), setup_.receive_room,
                                         region.local_key};
  receives_[staged_receives_] = {receive_mark | slot, nullptr, &receive_segments_[staged_receives_],
                                 1};
  if (staged_receives_ > 0) receives_[staged_receives_ - 1].next = &receives_[staged_receives_];
  ++staged_receives_;
}

void VerbsChannel::post_receives() {
  if (std::exchange(staged_receives_, 0) == 0) return;
  if (const int error = queues_.post(receiving_lane_, receives_.data())) [[unlikely]]
    lane_states_.fail_in_call(receiving_lane_, std::abs(error));
}

}  // namespace fabricmark
