#include "process/processing.hpp"

#include <complex>
#include <numbers>

#include "base/random.hpp"
#include "process/reference.hpp"
#include "support.hpp"

namespace fabricmark::processing_test {
namespace {

std::vector<float> random_floats(std::size_t count, std::uint64_t seed) {
  Random random(seed);
  std::vector<float> floats(count);
  for (float& each : floats) each = static_cast<float>(2 * random.fraction() - 1);
  return floats;
}

std::vector<float> dft(std::size_t length, const std::vector<float>& input, double sign) {
  std::vector<float> output;
  for (std::size_t first = 0; first < input.size(); first += 2 * length) {
    for (std::size_t bin = 0; bin < length; ++bin) {
      std::complex<double> sum;
      for (std::size_t at = 0; at < length; ++at) {
        sum += std::complex<double>(input[first + 2 * at], input[first + 2 * at + 1]) *
               std::polar(1.0, sign * 2 * std::numbers::pi * static_cast<double>(bin * at) /
                                   static_cast<double>(length));
      }
      output.insert(output.end(), {static_cast<float>(sum.real()), static_cast<float>(sum.imag())});
    }
  }
  return output;
}

bool is_wrong(double error) { return ProcessingRecord{.error = error}.is_wrong(); }

TEST(Reference, TakesTheDefinitionOfADftAndNoSingleWrongOutput) {
  const auto input = random_floats(std::size_t{2} * 2 * 30, 1);
  const auto output = dft(30, input, -1);
  EXPECT_LT(error_of_ffts(30, input, output), 1e-6);
  EXPECT_TRUE(is_wrong(error_of_ffts(30, input, dft(30, input, 1))));
  for (std::size_t at = 0; at < output.size(); ++at) {
    auto damaged = output;
    damaged[at] = at % 2 == 0 ? damaged[at] + 0.01F : NAN;
    EXPECT_TRUE(is_wrong(error_of_ffts(30, input, damaged))) << at;
  }
}

TEST(Reference, TakesTheDefinitionOfAProductAndNoSingleWrongOutput) {
  constexpr std::size_t side = 17;
  const auto one = random_floats(side * side, 1);
  const auto other = random_floats(side * side, 2);
  std::vector<float> output(side * side);
  for (std::size_t at = 0; at < output.size(); ++at) {
    for (std::size_t term = 0; term < side; ++term)
      output[at] += one[term * side + at % side] * other[at / side * side + term];
  }
  EXPECT_LT(error_of_product(side, one, other, output), 1e-6);
  EXPECT_TRUE(is_wrong(error_of_product(side, other, one, output)));
  for (std::size_t at = 0; at < output.size(); ++at) {
    auto damaged = output;
    damaged[at] += 0.01F;
    EXPECT_TRUE(is_wrong(error_of_product(side, one, other, damaged))) << at;
  }
}

/// As a GPU, it reads its samples only some time after it was told to.
class LateProcessor final : public Processor {
 public:
  explicit LateProcessor(std::vector<std::int32_t>& samples) : samples_(samples) {}

  void convert(std::size_t step, std::span<const SampleRun> runs, Operand /*target*/) override {
    steps_[step] = {{runs.begin(), runs.end()}};
  }
  void transform(std::size_t step, Operand /*input*/) override { steps_[step] = {}; }
  bool has_finished(std::size_t step) const override {
    if (++steps_[step].looks < 20) return false;
    for (const SampleRun& run : steps_[step].runs) {
      const auto* first = reinterpret_cast<const std::int32_t*>(run.source);
      samples_.insert(samples_.end(), first, first + run.count);
    }
    return true;
  }
  std::span<std::byte> scratch() override { return {}; }
  std::span<const float> read(Operand /*operand*/) override { return zeros_; }

 private:
  struct Step {
    std::vector<SampleRun> runs;
    int looks = 0;
  };
  std::vector<std::int32_t>& samples_;
  mutable std::array<Step, most_steps> steps_;
  std::array<float, 256> zeros_{};
};

TEST(Processing, GivesABufferBackOnlyOnceItsSamplesHaveBeenRead) {
  constexpr std::int32_t each = 100;
  std::vector<std::int32_t> read;
  Processing processing(std::make_unique<LateProcessor>(read),
                        {.settings = {Process::gemm, 16}, .capacity = 3});
  processing.start({0, INT64_MAX, true}, read_binding().allowed, true);
  std::array<std::array<std::int32_t, each>, 3> buffers{};
  std::vector<std::uint64_t> free{0, 1, 2};
  std::vector<std::int32_t> sent;
  while (std::ssize(sent) < std::int64_t{30} * each) {
    processing.release_finished([&](std::uint64_t token) { free.push_back(token); });
    ASSERT_EQ(processing.has_room(), !free.empty());
    if (free.empty()) continue;
    for (std::int32_t& sample : buffers[free.back()]) sample = sent.emplace_back(std::ssize(sent));
    processing.add(std::as_bytes(std::span(buffers[free.back()])), free.back());
    processing.publish();
    free.pop_back();
  }
  processing.finish([] {});
  EXPECT_EQ(read, sent);
  EXPECT_EQ(processing.record().calls, 11);
  EXPECT_EQ(processing.record().bytes, 4 * std::ssize(sent));
}

}  // namespace
}  // namespace fabricmark::processing_test
