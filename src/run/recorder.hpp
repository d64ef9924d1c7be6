#pragma once

#include "replay/resumption.hpp"
#include "verdict/judgement.hpp"
#include "window/row_sink.hpp"

namespace fabricmark {

/// Writes a run's result file on rank 0, and tells the head where it is.
class Recorder {
 public:
  Recorder(const RunSettings& run, const ResumeState& resumed,
           const std::function<void()>& keep_alive);

  const std::string& path() const { return file_.path(); }
  const RunHeader& header() const { return header_; }
  /// This launch's endpoints, by rank, and their rows in the header.
  const std::vector<Endpoint>& launched() const { return launched_; }
  const EndpointRowMap& ranks() const { return ranks_; }

  RowSink open_window(const Case& running, std::vector<CaseTally*> tallies,
                      std::function<void(const WindowRecord&)> on_close) {
    return {file_, ranks_, launched_, running, std::move(tallies), std::move(on_close)};
  }

  /// The rows must name endpoints by their rows in the header.
  template <Tabular Record>
  void write(const std::vector<Record>& rows) {
    file_.append(rows);
  }
  void write_findings(const std::vector<Finding>& findings);
  void write_case(const CaseTally& tally, const Judgement& judgement);

  /// Makes all that is written visible in the file.
  void save() { file_.commit(); }
  /// Tells the head the path. Once a window has `carried_data`, the file first replaces any
  /// earlier result.
  void publish(bool carried_data);
  /// Writes the run's verdict and closes the file.
  void finish(const RunJudgement& run, bool reached_end);

 private:
  RunHeader header_;
  std::vector<Endpoint> launched_;
  EndpointRowMap ranks_;
  ResultWriter file_;
};

}  // namespace fabricmark
