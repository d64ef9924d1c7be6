#include "results/receiver_tally.hpp"

#include "base/rate.hpp"

namespace fabricmark {
namespace {

std::optional<WideCount> sum_over_ranks(const std::map<Rank, std::int64_t>& counts) {
  std::optional<WideCount> sum;
  for (const auto& [rank, count] : counts) add_to(sum, count);
  return sum;
}

}  // namespace

void ReceiverTally::add(const FlowRecord& flow) {
  if (flow.queue_drops) queue_drops_[flow.dst] += *flow.queue_drops;
  add_to(processing_drops_, flow.processing_drops);
  if (flow.processing_drops > 0) limiting_ranks_.insert(flow.dst);
}

void ReceiverTally::add(const WorkerRecord& worker) {
  // What a sender's port drops are replies, which are no flow's messages.
  if (worker.sends) return;
  if (worker.bad_packets) bad_packets_[worker.rank] += *worker.bad_packets;
  add_to(missed_packets_, worker.missed_packets);
  add_to(buffer_shortages_, worker.buffer_shortages);
}

void ReceiverTally::add(const ProcessingRecord& row) {
  error_ = std::max(error_.value_or(0), row.error);
  if (row.is_wrong()) wrong_ranks_.insert(row.rank);
  if (row.was_behind()) limiting_ranks_.insert(row.rank);
  if (row.bytes == 0) {
    idle_ranks_.insert(row.rank);
  } else {
    processed_gbps_ += gigabits_per_second(static_cast<double>(row.bytes), row.seconds);
  }
}

void ReceiverTally::summarise(std::int64_t windows, WorkloadFigures& figures) const {
  figures.queue_drops = sum_over_ranks(queue_drops_);
  figures.missed_packets = missed_packets_;
  figures.bad_packets = sum_over_ranks(bad_packets_);
  figures.buffer_shortages = buffer_shortages_;
  figures.processing_drops = processing_drops_;
  if (!error_) return;
  figures.processing_error = error_;
  figures.processing_limited = !limiting_ranks_.empty();
  if (processed_gbps_ > 0) figures.processed_gbps = processed_gbps_ / static_cast<double>(windows);
}

}  // namespace fabricmark
