#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/case.hpp"
#include "model/job_records.hpp"
#include "patterns/endpoint_table.hpp"

namespace fabricmark {

/// Makes the whole jobs of a run, on rank 0 or for `plan`. It keeps only the latest for each
/// position in a case, so a long sweep needs no more memory than its largest case.
class JobMaker {
 public:
  JobMaker() = default;
  /// `link_gbps` has each rank's rate.
  JobMaker(
      std::vector<JobFile> files, std::vector<std::optional<double>> link_gbps,
      std::function<void()> keep_alive = [] {});

  const std::vector<JobFile>& files() const { return files_; }
  /// What the user must be told of the jobs that it has made.
  const std::set<std::string>& notes() const { return notes_; }

  /// Makes each job once, so that a mistake shows before any traffic. Throws an InputError.
  void check(const EndpointTable& table, const std::vector<Case>& cases);

  /// Returns the job of the case's workload at `position`. `round` is the case's, and `groups` are
  /// as in FlowMap. Throws as `make_job` does.
  std::shared_ptr<const Job> job_of(const EndpointTable& table, const Case& each,
                                    std::size_t position, std::int64_t round = 0,
                                    const std::vector<int>& groups = {});

 private:
  struct Made {
    std::string identity;
    std::vector<int> groups;
    std::shared_ptr<const Job> job;
  };

  std::vector<JobFile> files_;
  std::vector<std::optional<double>> link_gbps_;
  std::function<void()> keep_alive_;
  std::map<std::size_t, Made> latest_;
  std::set<std::string> notes_;
};

}  // namespace fabricmark
