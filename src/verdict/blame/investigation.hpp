#pragma once

#include "model/settings_fwd.hpp"
#include "verdict/blame/culprits.hpp"
#include "verdict/blame/gauge.hpp"
#include "verdict/blame/probes.hpp"

namespace fabricmark {

/// Whether blame follows this case.
bool is_investigated(const Case& asked);

/// Blame for one finished case: it asks for windows of retests until it has no more questions.
class Investigation {
 public:
  /// `endpoints` must outlive it.
  Investigation(const CaseTally& tally, const Case& asked, const std::vector<Endpoint>& endpoints);
  Investigation(const Investigation&) = delete;
  Investigation& operator=(const Investigation&) = delete;

  /// The flows of the next window; none when it is done.
  const std::vector<Probe>& probes() const { return probes_; }
  /// Takes that window, and returns its rows.
  std::vector<RetestRecord> add_window(const CaseTally& window);
  /// Answers its questions from the retests of a stored run, as far as they go.
  void add_stored(const std::vector<RetestRecord>& stored);

  const Fabric& fabric() const { return fabric_; }
  const Gauge& gauge() const { return gauge_; }
  const Casebook& casebook() const { return book_; }
  const std::vector<RetestRecord>& records() const { return records_; }
  Culprits culprits() const { return find_culprits(book_, find_suspects(book_)); }
  std::int64_t windows() const { return windows_; }

 private:
  std::string title_of(const Probe& probe) const;
  void take(const std::vector<std::pair<Probe, Attempt>>& results, std::int32_t window);
  void note_link_downs(const CaseTally& tally);
  void plan();

  Fabric fabric_;
  Gauge gauge_;
  Casebook book_;
  std::int32_t case_id_;
  std::int64_t most_windows_;
  std::int64_t windows_ = 0;
  /// The case's flows shared NICs, so that its usual rate is not that of a flow alone.
  bool needs_controls_;
  bool has_many_packets_;
  bool running_controls_ = false;
  std::vector<Probe> probes_;
  std::vector<RetestRecord> records_;
};

}  // namespace fabricmark
