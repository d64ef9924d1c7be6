#pragma once

// The words of doca_perftest, which its files and its flags share.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fabricmark {

/// perftest's default. doca_perftest's is not published, and is taken to be the same.
inline constexpr const char* perftest_qp_timeout = "14";

/// Each pair has another tool's word and ours.
using Glossary = std::vector<std::pair<std::string, std::string>>;

/// Returns our word for theirs, which matches in any letter case. Throws an InputError without a
/// place for an unknown one.
std::string look_up(std::string_view word, const Glossary& glossary);

extern const Glossary doca_patterns;
extern const Glossary doca_operations;
/// What a metric of doca_perftest stands for depends on the operation.
Glossary doca_measures(std::string_view op);

/// The `measure` that stands for the peers' latency test of `op`: a write or a send is answered by
/// another, while a read or an atomic is a round trip in itself.
std::string peer_latency_measure(std::string_view op);

/// The size that doca_perftest sends unless told otherwise.
std::string doca_default_size(std::string_view op);

}  // namespace fabricmark
