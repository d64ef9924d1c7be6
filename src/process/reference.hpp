// The reference for what a library has computed. It uses no library, and sums in double precision.
#pragma once

#include "process/processor.hpp"

namespace fabricmark {

// Each of these returns a relative error from 0 to 1. It compares weighted sums of all outputs with
// what the inputs say that they must be, which costs far less than the work itself.

double error_of_ffts(std::size_t length, std::span<const float> input,
                     std::span<const float> output);
/// The matrices are column-major.
double error_of_product(std::size_t side, std::span<const float> left, std::span<const float> right,
                        std::span<const float> output);

/// Returns the error of the processor's last output, which it made from `input`.
double error_of_output(Processor& processor, const ProcessSettings& settings, Operand input);

/// Fills the weights, has it convert and transform known samples, and returns the error of both.
double error_of_trial(Processor& processor, const ProcessSettings& settings);

}  // namespace fabricmark
