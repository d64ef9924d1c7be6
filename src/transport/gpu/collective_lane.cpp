#include "transport/gpu/collective_lane.hpp"

#include <fmt/core.h>

#include "gpu/gpu_backend.hpp"
#include "model/workload_settings.hpp"
#include "transport/gpu/blocking_communicator.hpp"
#include "transport/gpu/nccl_settings.hpp"
#include "transport/gpu/start_timeout.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

/// The time is the same on every member, since each waits for the one with the most peers.
Nanos time_to_connect(const EngineSetup& setup) {
  const WorkloadSettings& settings = setup.workload.settings;
  const auto members = std::ssize(setup.group.members);
  const bool has_peers = follows_pattern(settings) || settings.op == Operation::all_to_all;
  return gpu_start_timeout(setup.window, members, has_peers ? members - 1 : 0);
}

}  // namespace

CollectiveLane::CollectiveLane(const Gpu& gpu, const EngineSetup& setup,
                               std::function<void()> pulse, ContentOf content_of)
    : GpuLane(gpu, setup, std::move(pulse), time_to_connect(setup)),
      gpu_(gpu),
      self_(setup.rank),
      group_(setup.group),
      op_(setup.workload.settings.op),
      is_pattern_(follows_pattern(setup.workload.settings)),
      content_of_(std::move(content_of)),
      size_(collective_size(op_, setup.workload.settings.size, std::ssize(group_.members))) {
  plan();
  // NCCL wants both buffers even where it uses only one.
  const auto allocate = [&](const std::vector<Piece>& pieces, std::int64_t length) {
    return gpu.allocate(std::max<std::int64_t>(1, std::ssize(pieces)) * length, BufferKind::device);
  };
  input_ = allocate(inputs_, input_length_);
  output_ = allocate(outputs_, output_length_);
  ballot_ = gpu.allocate(sizeof(std::int64_t), BufferKind::device);
  for (std::size_t piece = 0; piece < inputs_.size(); ++piece)
    validator().stamp(input(piece), inputs_[piece].content);
  validator().wait();
  if (!is_pattern_ && op_ != Operation::all_to_all) return;
  for (std::size_t piece = 0; piece < inputs_.size(); ++piece)
    transfers_.push_back({true, position_of(*inputs_[piece].peer), input(piece)});
  for (std::size_t piece = 0; piece < outputs_.size(); ++piece)
    transfers_.push_back({false, position_of(*outputs_[piece].peer), output(piece)});
}

int CollectiveLane::position_of(Rank rank) const {
  return static_cast<int>(std::ranges::lower_bound(group_.members, rank) - group_.members.begin());
}

void CollectiveLane::plan_reduction() {
  const auto ranks = static_cast<std::int32_t>(group_.members.size());
  Content own = content_of_(group_.members.front(), -1);
  own.summands = 1;
  own.own_parts = Content::own_part(position_of(self_));
  inputs_ = {{own}};
  Content sum{own.payload, ranks};
  for (std::int32_t member = 0; member < ranks; ++member)
    sum.own_parts += Content::own_part(member);
  if (op_ == Operation::reduce_scatter)
    sum.first_index = position_of(self_) * output_length_ / element_size;
  if (op_ != Operation::reduce || self_ == group_.root) outputs_ = {{sum}};
}

void CollectiveLane::plan_exchange(const std::vector<Rank>& targets,
                                   const std::vector<Rank>& sources) {
  for (const Rank peer : targets) inputs_.push_back({content_of_(self_, peer), peer});
  for (const Rank peer : sources) outputs_.push_back({content_of_(peer, self_), peer});
}

void CollectiveLane::plan() {
  const std::vector<Rank>& members = group_.members;
  if (is_in_pieces(op_)) output_length_ = size_ / std::ssize(members);
  if (reduces(op_)) return plan_reduction();
  input_length_ = output_length_;
  if (is_pattern_) return plan_exchange(group_.targets, group_.sources);
  if (op_ == Operation::all_to_all) return plan_exchange(members, members);
  inputs_ = {{content_of_(self_, -1)}};
  for (const Rank source : op_ == Operation::broadcast ? std::vector{group_.root} : members)
    outputs_.push_back({content_of_(source, -1), source});
}

std::span<std::byte> CollectiveLane::input(std::size_t piece) const {
  return {input_->data() + piece * input_length_, static_cast<std::size_t>(input_length_)};
}

std::span<std::byte> CollectiveLane::output(std::size_t piece) const {
  return result().subspan(piece * output_length_, output_length_);
}

std::span<std::byte> CollectiveLane::result() const {
  return {output_->data(), outputs_.size() * output_length_};
}

void CollectiveLane::await_communicator(std::string_view what) {
  await([this] { return communicator_->is_ready(); }, what);
}

/// NCCL connects to a peer when it first needs to, which the first operations keep untimed.
void CollectiveLane::connect(const std::string& id) {
  const Nanos began = monotonic_now();
  attempt([&] {
    const auto ranks = static_cast<int>(group_.members.size());
    communicator_ =
        whole_number(nccl_setting("NCCL_COMM_BLOCKING")) == 1
            ? std::make_unique<BlockingCommunicator>(gpu_, id, ranks, position_of(self_))
            : gpu_backend().collectives().join(id, ranks, position_of(self_));
    await_communicator("making the communicator");
  });
  run_checked();
  agree_on(0);
  note_connected();
  if (!is_open()) return;
  communicator_->note_connected();
  connect_seconds_ = to_seconds(monotonic_now() - began);
}

std::int64_t CollectiveLane::agree_on(std::int64_t proposal) {
  std::int64_t agreed = 0;
  attempt([&] {
    validator().write(ballot_->data(), std::as_bytes(std::span(&proposal, 1)));
    communicator_->find_least(ballot_->data(), stream());
    await_communicator("starting an operation");
    await([this] { return stream().is_idle(); }, "waiting for the other ranks");
    validator().read(ballot_->data(), std::as_writable_bytes(std::span(&agreed, 1)));
  });
  return agreed;
}

void CollectiveLane::queue_operation() {
  if (!has_work()) return;
  if (transfers_.empty()) {
    communicator_->start(op_, input_->data(), output_->data(), size_, position_of(group_.root),
                         stream());
  } else {
    communicator_->exchange(transfers_, stream());
  }
  await_communicator("starting an operation");
}

void CollectiveLane::queue_checks() {
  for (std::int64_t piece = 0; piece < std::ssize(outputs_); ++piece)
    validator().check(output(piece), outputs_[piece].content, piece * output_length_);
}

std::string CollectiveLane::describe_wrong_byte(std::int64_t offset) const {
  const auto& peer = outputs_.at(offset / output_length_).peer;
  return fmt::format("{} is wrong from offset {}",
                     peer ? fmt::format("the data of rank {}", *peer) : "the sum",
                     offset % output_length_);
}

void CollectiveLane::look_for_errors() {
  if (communicator_) communicator_->is_ready();
}

std::string CollectiveLane::give_up() {
  leave();
  return ", and was aborted; NCCL_DEBUG=WARN in env may tell more";
}

CollectiveRecord CollectiveLane::record() const {
  const auto ranks = static_cast<std::int32_t>(group_.members.size());
  CollectiveRecord row{figures(), 0, 0, self_, group_.members.front(), ranks, size_};
  row.connect_seconds = connect_seconds_;
  if (is_pattern_) {
    row.sends = static_cast<std::int32_t>(inputs_.size());
    row.receives = static_cast<std::int32_t>(outputs_.size());
  }
  if (row.status != FlowStatus::ok) return row;
  row.algorithm_gbps = gigabits_per_second(static_cast<double>(row.ops * size_), row.seconds);
  row.bus_gbps = *row.algorithm_gbps *
                 (is_pattern_ ? std::max(*row.sends, *row.receives) : bus_factor(op_, ranks));
  return row;
}

}  // namespace fabricmark
