#pragma once

// The problems for which a case fails or warns, apart from its findings and limits.
// output/case_text.cpp has the words.

#include <variant>

#include "results/tally.hpp"

namespace fabricmark {

// These fail the case.

struct FailedStreams {
  Traffic traffic{};
  std::int64_t count{};
  std::int64_t all{};
};
struct FailedTrial {
  std::int64_t number{};
  std::int32_t window{};
};
struct NoRateFound {};

// The ranks cannot prove that all of the window was under load.

struct LateStart {
  Rank rank{};
  double late_us{};
};
struct PausedWorker {
  Rank rank{};
  double paused_us{};
};
struct LooseClocks {
  double uncertainty_us{};
};

// A figure is missing, cannot be true, or is not of the load that was asked for.

struct StarvedStreams {
  Traffic traffic{};
  std::string workload;
  std::int64_t count{};
  std::int64_t all{};
};
struct OverCeiling {
  std::string workload;
  std::int64_t flows{};
  std::vector<Rank> ranks;
};
struct UnconfirmedWrites {
  std::string workload;
};
struct BehindRate {
  std::string workload;
  std::int64_t flows{};
  double posted_share{};
};
struct UnfinishedOperations {
  std::string workload;
  std::int64_t count{};
  std::int64_t all{};
};
struct UncheckedBytes {
  std::string workload;
  WideCount bytes{};
};
struct TimedOutRanks {
  std::string workload;
  std::vector<Rank> ranks;
};
struct LossAtFoundRate {
  double loss{};
};
struct SearchEndedEarly {
  bool at_the_senders_limit{};
};
struct NcclOffRdma {
  WideCount least_bytes{};
  WideCount counted_bytes{};
};

// The hardware reports trouble.

struct GpuLink {
  std::int32_t generation{};
  std::int32_t width{};

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the ordering's 0 for a pointer
  auto operator<=>(const GpuLink&) const = default;
};
struct SlowGpuLinks {
  GpuLink link;
  /// Other GPUs of the same model have this link.
  GpuLink usual;
  std::set<Rank> ranks;
};
struct ThrottledGpus {
  std::string cause;
  std::set<Rank> ranks;
};

/// An optional case is skipped if its rails cannot reach each other.
struct RailsApart {};

using CaseProblem =
    std::variant<FailedStreams, FailedTrial, NoRateFound, LateStart, PausedWorker, LooseClocks,
                 StarvedStreams, OverCeiling, UnconfirmedWrites, BehindRate, UnfinishedOperations,
                 UncheckedBytes, TimedOutRanks, LossAtFoundRate, SearchEndedEarly, NcclOffRdma,
                 EventRecord, SlowGpuLinks, ThrottledGpus, RailsApart>;
using CaseProblems = std::vector<CaseProblem>;

/// The problems that fail the case come first. Those about its figures need `figures_count`.
CaseProblems find_problems(const CaseTally& tally, bool figures_count = true);

Verdict verdict_of(const CaseProblems& problems);

}  // namespace fabricmark
