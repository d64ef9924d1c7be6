#include "process/reference.hpp"

#include <cmath>
#include <complex>
#include <cstring>
#include <numbers>

#include "memory/payload.hpp"

namespace fabricmark {
namespace {

/// What is not a number counts as wholly wrong.
double relative_error(double difference, double norm) {
  if (difference == 0) return 0;
  const double error = difference / norm;
  return error < 1 ? error : 1;
}

std::vector<float> copy_of(std::span<const float> floats) { return {floats.begin(), floats.end()}; }

/// Says whether the operand then holds the floats of those samples.
bool converts_rightly(Processor& processor, Operand target, const Payload& samples) {
  const auto scratch = processor.scratch();
  samples.stamp(scratch);
  const auto count = static_cast<std::int32_t>(scratch.size() / 4);
  processor.convert(0, std::array{SampleRun{scratch.data(), 0, count}}, target);
  const auto floats = processor.read(target);
  for (std::int32_t index = 0; index < count; ++index) {
    const auto word = static_cast<std::int32_t>(samples.word(index / 2) >> index % 2 * 32);
    if (floats[index] != sample_of(word)) return false;
  }
  return true;
}

}  // namespace

/// Output k has the weight z^k, where z^length is -1. Input n then has the weight 2 / (1 - z w^n),
/// where w is the FFT's own root of unity.
double error_of_ffts(std::size_t length, std::span<const float> input,
                     std::span<const float> output) {
  using Complex = std::complex<double>;
  const double step = 2 * std::numbers::pi / static_cast<double>(length);
  const double angle = step * (std::floor(static_cast<double>(length) / 3) + 0.5);
  std::vector<Complex> of_inputs(length);
  std::vector<Complex> of_outputs(length);
  for (std::size_t index = 0; index < length; ++index) {
    const auto at = static_cast<double>(index);
    of_inputs[index] = 2.0 / (1.0 - std::polar(1.0, angle - step * at));
    of_outputs[index] = std::polar(1.0, angle * at);
  }
  double worst = 0;
  for (std::size_t first = 0; first < input.size(); first += 2 * length) {
    Complex difference;
    double squares = 0;
    for (std::size_t index = 0; index < length; ++index) {
      const std::size_t at = first + 2 * index;
      const Complex sample(input[at], input[at + 1]);
      difference +=
          of_outputs[index] * Complex(output[at], output[at + 1]) - of_inputs[index] * sample;
      squares += std::norm(sample);
    }
    worst = std::max(worst, relative_error(std::abs(difference),
                                           std::sqrt(squares * static_cast<double>(length))));
  }
  return worst;
}

/// This is Freivalds' check, with a row of random signs from the left.
double error_of_product(std::size_t side, std::span<const float> left, std::span<const float> right,
                        std::span<const float> output) {
  std::vector<double> signs(side);
  for (std::size_t row = 0; row < side; ++row) signs[row] = (scramble(row) & 1) != 0 ? 1 : -1;
  std::vector<double> sums(side);
  std::vector<double> squares(side);
  for (std::size_t column = 0; column < side; ++column) {
    for (std::size_t row = 0; row < side; ++row) {
      const double value = left[column * side + row];
      sums[column] += signs[row] * value;
      squares[column] += value * value;
    }
  }
  double worst = 0;
  for (std::size_t column = 0; column < side; ++column) {
    double difference = 0;
    double norm = 0;
    for (std::size_t row = 0; row < side; ++row) {
      const double weight = right[column * side + row];
      difference += signs[row] * output[column * side + row] - sums[row] * weight;
      norm += squares[row] * weight * weight;
    }
    worst = std::max(worst, relative_error(std::abs(difference), std::sqrt(norm)));
  }
  return worst;
}

double error_of_output(Processor& processor, const ProcessSettings& settings, Operand input) {
  const auto size = static_cast<std::size_t>(settings.size);
  const auto samples = copy_of(processor.read(input));
  if (settings.kind == Process::fft)
    return error_of_ffts(size, samples, processor.read(Operand::output));
  const auto weights = copy_of(processor.read(Operand::weights));
  return error_of_product(size, samples, weights, processor.read(Operand::output));
}

double error_of_trial(Processor& processor, const ProcessSettings& settings) {
  if (!converts_rightly(processor, Operand::weights, Payload(0, 1)) ||
      !converts_rightly(processor, Operand::first_input, Payload(0, 2)))
    return 1;
  processor.transform(0, Operand::first_input);
  return error_of_output(processor, settings, Operand::first_input);
}

}  // namespace fabricmark
