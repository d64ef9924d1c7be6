#pragma once

#include "preflight/preflight.hpp"

namespace fabricmark {

CheckWords describe_gpu_check(const GpuCheck& check);

/// For a test that a host's ranks had to rest in. `cause` is what one of them said. If
/// all hosts had to, `example` is the one that it was on.
CheckWords describe_missed_gpu_test(const std::string& test, const std::string& cause,
                                    const std::string& example);

}  // namespace fabricmark
