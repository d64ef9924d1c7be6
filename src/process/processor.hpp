#pragma once

#include <span>
#include <vector>

#include "gpu/transform.hpp"
#include "model/processing.hpp"

namespace fabricmark {

/// A processor's arrays, each of one unit. The inputs take turns, so the last whole one stays.
enum class Operand { first_input, second_input, weights, output };
inline constexpr std::int64_t operand_count = 4;

/// A core or a GPU, with its operands. It works in order, and a GPU does so after a call returns.
class Processor {
 public:
  /// So many steps may be under way. Each has a number below this.
  static constexpr std::size_t most_steps = 4;
  static constexpr std::size_t most_runs = 1024;

  virtual ~Processor() = default;

  /// A thread calls this before any other member.
  virtual void enter() const {}
  /// Starts a step that turns samples into floats. Each run continues where the last ended.
  virtual void convert(std::size_t step, std::span<const SampleRun> runs, Operand target) = 0;
  /// Starts a step that computes the output.
  virtual void transform(std::size_t step, Operand input) = 0;
  virtual bool has_finished(std::size_t step) const = 0;

  /// Returns one unit of memory that the CPU can write and `convert` can read.
  virtual std::span<std::byte> scratch() = 0;
  /// Waits for all steps. What it returns lies in `scratch`, or in the operand itself.
  virtual std::span<const float> read(Operand operand) = 0;
};

/// Opens the library, or throws a RunError. Returns its name.
std::string open_cpu_library(Process kind);
std::unique_ptr<Transform> plan_on_cpu(const ProcessSettings& settings, float* input,
                                       float* output);
std::unique_ptr<Processor> make_cpu_processor(const ProcessSettings& settings);

const GpuMathLibrary& open_gpu_library(Process kind);
/// A wait that lasts `patience` throws a GpuError.
std::unique_ptr<Processor> make_gpu_processor(const ProcessSettings& settings, const Gpu& gpu,
                                              Nanos patience);

}  // namespace fabricmark
