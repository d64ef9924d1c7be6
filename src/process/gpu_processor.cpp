#include "base/arithmetic.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/gpu_validator.hpp"
#include "process/processor.hpp"

namespace fabricmark {
namespace {

class GpuProcessor final : public Processor {
 public:
  GpuProcessor(const ProcessSettings& settings, const Gpu& gpu, Nanos patience)
      : gpu_(gpu),
        floats_(static_cast<std::size_t>(settings.floats_in_unit())),
        stride_(round_up(settings.unit_bytes(), 256)),
        operands_(gpu.allocate(operand_count * stride_, BufferKind::device)),
        scratch_(gpu.allocate(stride_, BufferKind::pinned)),
        runs_(gpu.allocate(most_steps * most_runs * sizeof(SampleRun), BufferKind::pinned)),
        queue_(gpu, most_steps, patience),
        transform_(open_gpu_library(settings.kind)
                       .plan(settings.size, settings.ffts_in_unit(), queue_.stream())) {}

  void enter() const override { gpu_.enter(); }

  void convert(std::size_t step, std::span<const SampleRun> runs, Operand target) override {
    auto* listed = reinterpret_cast<SampleRun*>(runs_->data()) + step * most_runs;
    std::ranges::copy(runs, listed);
    queue_.stream().launch(Kernel::convert,
                           {.data = at(target),
                            .size = 4 * std::int64_t{runs.back().first + runs.back().count},
                            .runs = listed,
                            .run_count = std::ssize(runs)},
                           1);
    queue_.stream().mark(step);
  }

  void transform(std::size_t step, Operand input) override {
    const auto floats = [&](Operand each) { return reinterpret_cast<float*>(at(each)); };
    transform_->run(floats(input), floats(Operand::weights), floats(Operand::output));
    queue_.stream().mark(step);
  }

  bool has_finished(std::size_t step) const override { return stream_.has_reached(step); }
  std::span<std::byte> scratch() override { return {scratch_->data(), 4 * floats_}; }

  std::span<const float> read(Operand operand) override {
    queue_.stream().copy(scratch(), at(operand));
    queue_.wait();
    return {reinterpret_cast<const float*>(scratch_->data()), floats_};
  }

 private:
  std::byte* at(Operand operand) const {
    return operands_->data() + static_cast<int>(operand) * stride_;
  }

  const Gpu& gpu_;
  std::size_t floats_;
  std::int64_t stride_;
  std::unique_ptr<GpuBuffer> operands_;
  std::unique_ptr<GpuBuffer> scratch_;
  /// Each step has a list of its own, which the kernel reads from the host.
  std::unique_ptr<GpuBuffer> runs_;
  GpuValidator queue_;
  const GpuStream& stream_ = queue_.stream();
  std::unique_ptr<Transform> transform_;
};

}  // namespace

const GpuMathLibrary& open_gpu_library(Process kind) {
  return kind == Process::fft ? gpu_backend().ffts() : gpu_backend().matrix_products();
}

std::unique_ptr<Processor> make_gpu_processor(const ProcessSettings& settings, const Gpu& gpu,
                                              Nanos patience) {
  gpu.enter();
  return std::make_unique<GpuProcessor>(settings, gpu, patience);
}

}  // namespace fabricmark
