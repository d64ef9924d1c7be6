#pragma once

// The last lines of a run or a sign-off: findings, links, hosts, drain lines and the verdict.

#include <map>
#include <set>

#include "model/verdicts.hpp"
#include "output/screen.hpp"

namespace fabricmark {

/// Gives "cleared", "faulty" or "not cleared".
std::string word_for(HostStanding standing);
Colour colour_of(HostStanding standing);

/// Prints each fault once, however many cases showed it.
class FindingList {
 public:
  /// `seen_in` names the test or the file that has it, and may be empty.
  void add(const Finding& finding, const std::string& seen_in = "");
  bool empty() const { return entries_.empty(); }
  /// Prints the gravest first, with evidence and next step. Doubts of one kind are printed
  /// together, with one example, and so are faults where there are many. Returns the next steps
  /// that it has printed for parts on hosts.
  std::set<std::string> print(const Screen& screen) const;

  struct Entry {
    /// This is the gravest and best proven of those that were added.
    Finding finding;
    Strings seen_in;
  };

 private:
  std::vector<Entry> merged() const;

  std::vector<Entry> entries_;

  /// The key is the headline, and the evidence of a finding that concerns no case.
  std::map<std::pair<std::string, std::string>, std::size_t> places_;
};

/// Counts the links between switches by their state. It takes one row for each link.
void print_link_counts(const Screen& screen, const std::vector<LinkVerdict>& links);

/// Lists the cleared, faulty and not cleared hosts, and says why the last are not cleared. These
/// two functions take what `as_slurm_nodes` gives.
void print_host_lists(const Screen& screen, const std::vector<HostVerdict>& nodes);
void print_drain_lines(const Screen& screen, const std::vector<HostVerdict>& nodes);

/// Prints a line such as "FAIL: 2 hosts are faulty". It is always the last line, and
/// ends with the `basis`, so a reason that does not fit is printed above it. Both may be empty.
void print_verdict(const Screen& screen, Verdict verdict, const std::string& reason,
                   const std::string& basis = "");

}  // namespace fabricmark
