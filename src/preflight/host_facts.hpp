#pragma once

#include <algorithm>
#include "results/host_evidence.hpp"

namespace fabricmark {

/// Returns the mode. A tie gives nullopt, since nothing then says which value is right.
template <class T>
std::optional<T> commonest(const std::map<T, int>& counts) {
  const auto count_of = [](const auto& each) { return each.second; };
  const auto most = std::ranges::max_element(counts, {}, count_of);
  if (most == counts.end() || std::ranges::count(counts, most->second, count_of) > 1)
    return std::nullopt;
  return most->first;
}

/// The fact that names the other end of a NIC's cable, where no switch joins the hosts.
inline constexpr const char* cabled_to_fact = "cabled_to";
/// This fact lists a host's further names and its addresses, with blanks between them.
inline constexpr const char* other_names_fact = "other_names";

/// What the run knows of each endpoint's set-up, beside its peers'.
class HostFacts {
 public:
  /// `header` must outlive it.
  explicit HostFacts(const RunHeader& header);

  /// A fact that could not be read is empty. An empty `device` means the host itself.
  std::string fact(const std::string& host, const std::string& device,
                   const std::string& name) const;
  /// Returns what most NICs on its rail have, or without a NIC most hosts. A tie gives nothing. In
  /// a retest, they are those of the first run.
  std::string usual(const Endpoint* nic, const std::string& name) const;

  std::vector<UsualFact> usual_facts() const;

  /// Says whether `value` is not the usual one. An unreadable fact and a tie are no difference.
  bool differs(const std::string& value, const Endpoint* nic, const std::string& name) const {
    return !value.empty() && !usual(nic, name).empty() && value != usual(nic, name);
  }
  /// Returns the differences of a host and of all its NICs. `first` is its first endpoint.
  Strings differences_of_host(const Endpoint& first, const std::vector<Endpoint>& endpoints) const;

  /// Fills in what a vendor's ticket needs of a NIC, or else of its whole host.
  void describe(const Endpoint& endpoint, Finding& finding) const;

 private:
  /// Returns lines such as "firmware is 28.39, not 28.41", for the NIC or else the host alone.
  Strings differences_of(const std::string& host, const Endpoint* nic = nullptr) const;

  std::map<std::pair<std::string, std::string>, std::vector<const EnvironmentRecord*>> facts_;
  /// The key is a fact's name and the rail, which is -1 for a host's fact.
  std::map<std::pair<std::string, int>, std::string> usual_;
};

/// Lists the error and congestion counters of these endpoints that moved, the gravest first.
std::string moved_counters(const HostEvidence& evidence, const std::vector<Rank>& ranks);

}  // namespace fabricmark
