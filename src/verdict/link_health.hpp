#pragma once

#include "verdict/clearing.hpp"
#include "verdict/judgement.hpp"
#include "verdict/link_signs.hpp"

namespace fabricmark {

/// A link whose port has shown something against it. For a switch or the cluster, it is the
/// typical one of many.
struct LinkFault {
  /// The port that showed it, with its counts over the whole run.
  PortRecord port;
  /// The gravest comes first, and gives the fault its kind and severity.
  std::vector<LinkSign> signs;
  /// It is a `nic` only if that is in the run.
  PartKind part{};
  /// A switch or the cluster stands for so many `links` `of` those that were read.
  std::string switch_name{};
  std::int64_t links{};
  std::int64_t of{};
  /// No link has enough errors by itself, and `port` has the sum of all that were read.
  bool is_sum{};
  /// The run's traffic cannot cross it, so it only warns.
  bool is_out_of_reach{};

  FindingKind kind() const { return kind_of_symptom(signs.front().symptom); }
  Verdict severity() const { return is_out_of_reach ? Verdict::warn : signs.front().severity; }
};

/// Returns a finding that names the fault's part, kind, direction and severity, and has no words.
Finding finding_about(const LinkFault& fault, const std::vector<Endpoint>& endpoints);

/// Returns each link's standing at the end of a run. A row of `whole_run` holds over the cases',
/// unless those accuse the link.
std::vector<LinkVerdict> links_of_run(const LinkCoverage& cases,
                                      const std::vector<LinkVerdict>& whole_run);

/// Judges a run's links by what their ports have counted.
class LinkHealth {
 public:
  /// `header` must outlive it.
  explicit LinkHealth(const RunHeader& header) : header_(&header) {}

  void add(const std::vector<PortRecord>& rows);
  void add(const std::vector<ModuleRecord>& rows);
  void add_case(const Judgement& judgement, bool has_a_job = false);

  /// Leaves out what a case, or one of the `findings` about the run, has named already.
  std::vector<LinkFault> find_faults(const std::vector<Finding>& findings) const;
  /// Returns a row for each direction of each trunk that was read, or that one of the `findings`
  /// about the run names, and for one that a case has cleared and another doubts.
  std::vector<LinkVerdict> judge_trunks(const std::vector<Finding>& findings) const;
  /// It is empty if there was no port to read.
  std::optional<PortCoverage> coverage() const;

  /// Each port has its counts over the whole run.
  const std::vector<PortRecord>& ports() const { return ports_; }
  bool has_module(Rank rank, const std::string& port) const {
    return modules_.contains({rank, port});
  }

 private:
  const RunHeader* header_;
  std::vector<PortRecord> ports_;
  std::map<std::string, std::size_t> places_;
  std::map<std::pair<Rank, std::string>, std::vector<ModuleRecord>> modules_;
  std::vector<Finding> case_findings_;
  LinkCoverage case_links_;
  bool has_a_job_ = false;
};

}  // namespace fabricmark
