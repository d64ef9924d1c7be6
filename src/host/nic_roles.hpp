#pragma once

// Which of a host's RDMA ports belong to the compute fabric.

#include <tuple>

#include "host/nic.hpp"

namespace fabricmark {

struct Candidate {
  std::string name;
  /// The position is the PCI address and port, and the model the kind of card there. A virtual
  /// device has neither.
  std::string position;
  std::string model;
  std::string subnet;
  /// Why it cannot be used; empty if it can.
  std::string problem;
  /// Why it is not a compute NIC; empty if it is one.
  std::string other_role;
  int rail{};

  bool is_taken() const { return problem.empty() && other_role.empty(); }
  const std::string& why_left_out() const { return problem.empty() ? other_role : problem; }

  static auto members(auto& self) {
    return std::tie(self.name, self.position, self.model, self.subnet, self.problem,
                    self.other_role, self.rail);
  }
};

/// Gives every port its role, in the order of the PCI addresses. No rule leaves out the last usable
/// port, and none drops a port for being slower than its like, which would hide a degraded one.
std::vector<Candidate> find_candidates(const Sysfs& sysfs, const HostNics& host,
                                       const std::string& management_interface);

/// Finds the candidates of the host that we run on.
std::vector<Candidate> find_candidates(const HostNics& host);

}  // namespace fabricmark
