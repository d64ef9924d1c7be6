#pragma once

// The words of doca_perftest, which its files and its flags share. They match in any letter case,
// and an unknown one throws an InputError without a place.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.hpp"

namespace fabricmark {

/// perftest's default. doca_perftest's is not published, and is taken to be the same.
inline constexpr const char* perftest_qp_timeout = "14";

/// Each pair has another tool's word and ours.
using Glossary = std::vector<std::pair<std::string, std::string>>;

std::string look_up(std::string_view word, const Glossary& glossary);

std::string doca_pattern(std::string_view word);
std::string doca_operation(std::string_view verb);
/// Whether the metric is latency, and not bandwidth.
bool doca_times(std::string_view metric);

/// The `measure` that stands for the peers' latency test of `op`: a write or a send is answered by
/// another, while a read or an atomic is a round trip in itself.
std::string peer_latency_measure(std::string_view op);

/// The size that doca_perftest sends unless told otherwise.
std::string doca_default_size(std::string_view op);

}  // namespace fabricmark
