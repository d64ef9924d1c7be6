#pragma once

#include "gpu/communicator.hpp"
#include "transport/gpu/gpu_lane.hpp"

namespace fabricmark {

/// One rank's part in a collective, or in a pattern's grouped sends and receives.
class CollectiveLane final : public GpuLane {
 public:
  /// What one rank sends to another, or with -1 to everyone.
  using ContentOf = std::function<Content(Rank from, Rank to)>;

  CollectiveLane(const Gpu& gpu, const EngineSetup& setup, std::function<void()> pulse,
                 ContentOf content_of);

  /// A member to which the pattern gives no flow has no work.
  bool has_work() const { return !inputs_.empty() || !outputs_.empty(); }

  // Every member must call these.
  void connect(const std::string& id);
  /// Returns the least of all members' proposals, or zero once the lane has ended.
  std::int64_t agree_on(std::int64_t proposal);
  void leave() { communicator_.reset(); }

  CollectiveRecord record() const;

 private:
  /// A stretch of the input or the output. They are all as long, and lie side by side.
  struct Piece {
    Content content;
    /// The piece goes to or comes from this rank, if it is only one.
    std::optional<Rank> peer;
  };

  void queue_operation() override;
  std::span<std::byte> result() const override;
  void queue_checks() override;
  std::string describe_wrong_byte(std::int64_t offset) const override;
  void look_for_errors() override;
  std::string give_up() override;

  int position_of(Rank rank) const;
  void plan_reduction();
  void plan_exchange(const std::vector<Rank>& targets, const std::vector<Rank>& sources);
  void plan();
  std::span<std::byte> input(std::size_t piece) const;
  std::span<std::byte> output(std::size_t piece) const;
  void await_communicator(std::string_view what);

  const Gpu& gpu_;
  Rank self_;
  const GroupPart& group_;
  Operation op_;
  bool is_pattern_;
  ContentOf content_of_;
  std::int64_t size_;
  std::int64_t input_length_ = size_;
  std::int64_t output_length_ = size_;
  std::vector<Piece> inputs_;
  std::vector<Piece> outputs_;
  std::vector<Communicator::Transfer> transfers_;
  std::optional<double> connect_seconds_;
  // Freeing a buffer waits for the GPU, so the communicator must be aborted first.
  std::unique_ptr<GpuBuffer> input_;
  std::unique_ptr<GpuBuffer> output_;
  std::unique_ptr<GpuBuffer> ballot_;
  std::unique_ptr<Communicator> communicator_;
};

}  // namespace fabricmark
