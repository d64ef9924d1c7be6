#include "traffic/per_op/protocol.hpp"

#include <bit>
#include "model/workload_settings.hpp"
#include "traffic/tuning.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {

namespace {

MessageSpec verbs_spec(const Protocol& protocol, const MessageKind& kind) {
  MessageSpec spec{.op = kind.op, .size = kind.size, .carried_as = kind.op};
  spec.answered = protocol.ends_with_answer || (protocol.validate && is_write(kind.op));
  spec.answer_size = protocol.pingpong ? kind.size : 0;

  // Without an immediate, a lost write could not be told from a stale one.
  if (kind.op == Operation::write &&
      (protocol.ends_with_answer || protocol.lockstep || (protocol.lossy && !protocol.plain)))
    spec.carried_as = Operation::write_imm;
  if (kind.op == Operation::send && protocol.lossy && !protocol.plain)
    spec.carried_as = Operation::send_imm;
  spec.noticed = spec.carried_as == Operation::write && protocol.validate;
  spec.seen = spec.noticed || is_send(spec.carried_as) || has_immediate(spec.carried_as);
  return spec;
}

MessageSpec socket_spec(const Protocol& protocol, const MessageKind& kind) {
  return {.op = kind.op,
          .size = kind.size,
          .carried_as = kind.op,
          .seen = true,
          .answered = protocol.ends_with_answer,
          .answer_size = protocol.pingpong || kind.op == Operation::read ? kind.size : 0};
}

}  // namespace

Protocol::Protocol(const WindowSettings& window, const WorkloadSettings& settings)
    : job(settings.job.is_set()),
      plain(!job && is_plain(window, settings)),
      lossy(transport_info(settings.transport).is_lossy()),
      timed(settings.measure != Measure::bandwidth),
      pingpong(settings.measure == Measure::pingpong),
      validate(settings.validate),
      lockstep(settings.load.lockstep),
      paced(is_paced(settings)),
      scatters(settings.pattern.name == "uniform_random" && !paced),
      shares_arrivals(settings.pattern.name == "uniform_random" && paced) {
  const bool rdma = transport_info(settings.transport).uses_rdma_port();
  const bool any_read = reads(settings);
  ends_with_answer = rdma ? pingpong || (timed && lossy) : job || timed || any_read;
  for (const MessageKind& kind :
       job ? std::vector<MessageKind>{{settings.op, chunk_size_of(settings)}}
           : kinds_of(settings)) {
    specs.push_back(rdma ? verbs_spec(*this, kind) : socket_spec(*this, kind));
  }
  only_reads = std::ranges::all_of(specs, &MessageSpec::is_read);
  two_way = any_read && !only_reads;
  initiator_decides = !lossy && (rdma || any(&MessageSpec::answered));
  target_counts = !any_read && std::ranges::all_of(specs, &MessageSpec::seen);
  probes = lossy && rdma && validate && uses(settings, is_write);
}

MessageSequence::MessageSequence(const Protocol& protocol, const std::vector<std::int64_t>& weights,
                                 std::uint64_t seed)
    : specs_(protocol.specs), seed_(seed) {
  std::uint64_t sum = 0;
  for (std::uint32_t kind = 0; kind < weights.size(); ++kind) {
    bounds_.push_back(sum += weights[kind]);
    mean_size_ += static_cast<double>(weights[kind] * specs_[kind].size);
    if (weights[kind] > 0) only_kind_ = kind;
  }
  mean_size_ /= static_cast<double>(sum);
  reciprocal_ = UINT64_MAX / sum;
  bounds_.resize(std::bit_ceil(bounds_.size()), sum);
  if (static_cast<std::uint64_t>(weights[only_kind_]) == sum) bounds_ = {};
}

bool MessageSequence::any(bool MessageSpec::*trait) const {
  for (std::size_t kind = 0; kind < bounds_.size(); ++kind) {
    if (bounds_[kind] > (kind > 0 ? bounds_[kind - 1] : 0) && specs_[kind].*trait) return true;
  }
  return specs_[only_kind_].*trait;
}

}  // namespace fabricmark
