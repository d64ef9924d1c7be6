#pragma once

// What a host says of itself before a launch.

#include "host/nic_roles.hpp"
#include "model/settings_fwd.hpp"
#include "scenario/scenario.hpp"

namespace fabricmark {

struct NicTrouble {
  std::string name;
  std::string cause;
  /// The host has no NIC of this name, as opposed to one that is down.
  bool unknown{};
};

struct Answer {
  std::string host;
  std::string build;
  std::string folder;
  /// Of the scenario file as this host reads it; empty if it cannot.
  std::string scenario_digest;
  /// Why its NICs could not be listed.
  std::string error;
  /// Of the NICs in `devices`.
  std::vector<NicTrouble> troubles;
  std::vector<Candidate> rdma_ports;
  bool has_rdma{};
  /// Where it has no RDMA device, the PCI addresses of the cards that should have given it one.
  Strings driverless{};
};

std::string own_build();
std::string digest_of(const std::string& text);

/// The arguments that make a fabricmark answer for this scenario.
Strings survey_arguments(const ScenarioSource& source, const RunSettings& run);
/// Prints this host's answer as one line. `question` is the last of those arguments.
void answer_survey(const std::string& question);
/// Nullopt for any other line.
std::optional<Answer> read_answer(const std::string& line);

}  // namespace fabricmark
