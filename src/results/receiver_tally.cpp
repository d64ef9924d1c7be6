#include "results/receiver_tally.hpp"

#include "base/rate.hpp"

namespace fabricmark {

void ReceiverTally::add(const FlowRecord& flow) {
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
  if (row.calls == 0) {
    idle_ranks_.insert(row.rank);
  } else if (row.seconds > 0) {
    processed_gbps_ += gigabits_per_second(static_cast<double>(row.bytes), row.seconds);
  }
}

void ReceiverTally::summarise(std::int64_t windows, WorkloadFigures& figures) const {
  figures.missed_packets = missed_packets_;
  for (const auto& [rank, count] : bad_packets_) add_to(figures.bad_packets, count);
  figures.buffer_shortages = buffer_shortages_;
  if (!error_) return;
  figures.processing_error = error_;
  if (idle_ranks_.empty() || !limiting_ranks_.empty())
    figures.processing_limited = !limiting_ranks_.empty();
  if (processed_gbps_ > 0) figures.processed_gbps = processed_gbps_ / static_cast<double>(windows);
}

}  // namespace fabricmark
