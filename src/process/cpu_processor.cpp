#include <cstring>

#include "base/arithmetic.hpp"
#include "memory/host_buffer.hpp"
#include "process/processor.hpp"

namespace fabricmark {
namespace {

/// A fixed count lets the compiler use vector instructions, and copying allows any alignment.
template <std::size_t Count>
void convert_samples(const std::byte* source, float* target) {
  std::array<std::int32_t, Count> words;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::memcpy(words.data(), source, sizeof words);
  for (std::size_t index = 0; index < Count; ++index) target[index] = sample_of(words[index]);
}

class CpuProcessor final : public Processor {
 public:
  explicit CpuProcessor(const ProcessSettings& settings)
      : floats_(static_cast<std::size_t>(settings.floats_in_unit())),
        // An FFT's plan holds only for arrays that are aligned alike.
        stride_(round_up(settings.unit_bytes(), 64)),
        memory_((operand_count + 1) * stride_),
        transform_(plan_on_cpu(settings, at(Operand::first_input), at(Operand::output))) {}

  void convert(std::size_t /*step*/, std::span<const SampleRun> runs, Operand target) override {
    constexpr std::int64_t block = 8;
    for (const SampleRun& run : runs) {
      float* floats = at(target) + run.first;
      std::int64_t done = 0;
      for (; done + block <= run.count; done += block)
        convert_samples<block>(run.source + 4 * done, floats + done);
      for (; done < run.count; ++done) convert_samples<1>(run.source + 4 * done, floats + done);
    }
  }

  void transform(std::size_t /*step*/, Operand input) override {
    transform_->run(at(input), at(Operand::weights), at(Operand::output));
  }

  bool has_finished(std::size_t /*step*/) const override { return true; }
  std::span<std::byte> scratch() override {
    return {memory_.data() + operand_count * stride_, 4 * floats_};
  }
  std::span<const float> read(Operand operand) override { return {at(operand), floats_}; }

 private:
  float* at(Operand operand) const {
    return reinterpret_cast<float*>(memory_.data() + static_cast<int>(operand) * stride_);
  }

  std::size_t floats_;
  std::int64_t stride_;
  HostBuffer memory_;
  std::unique_ptr<Transform> transform_;
};

}  // namespace

std::unique_ptr<Processor> make_cpu_processor(const ProcessSettings& settings) {
  return std::make_unique<CpuProcessor>(settings);
}

}  // namespace fabricmark
