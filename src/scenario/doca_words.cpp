#include "scenario/doca_words.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace fabricmark {
namespace {

bool is_atomic_name(std::string_view op) { return op == "fetch_add" || op == "compare_swap"; }

}  // namespace

std::string look_up(std::string_view word, const Glossary& glossary) {
  Strings known;
  for (const auto& [theirs, ours] : glossary) {
    if (canonical_key(theirs) == canonical_key(word)) return ours;
    known.push_back(theirs);
  }
  throw InputError(fmt::format("\"{}\" is not supported; choose from {}", word, join(known)));
}

const Glossary doca_patterns{{"ONE_TO_ONE", "one_to_one"},
                             {"o2o", "one_to_one"},
                             {"ONE_TO_MANY", "one_to_many"},
                             {"o2m", "one_to_many"},
                             {"MANY_TO_ONE", "many_to_one"},
                             {"m2o", "many_to_one"},
                             {"ALL_TO_ALL", "all_to_all"},
                             {"ALL_2_ALL", "all_to_all"},
                             {"a2a", "all_to_all"},
                             {"BISECTION", "bisection"},
                             {"b", "bisection"},
                             {"RING", "ring"},
                             {"r", "ring"}};

const Glossary doca_operations{
    {"write", "write"}, {"send", "send"}, {"read", "read"}, {"atomic_fa", "fetch_add"}};

Glossary doca_measures(std::string_view op) {
  return {{"bw", "bandwidth"}, {"lat", peer_latency_measure(op)}};
}

std::string peer_latency_measure(std::string_view op) {
  return op == "read" || is_atomic_name(op) ? "latency" : "pingpong";
}

std::string doca_default_size(std::string_view op) { return is_atomic_name(op) ? "8" : "65536"; }

}  // namespace fabricmark
