#pragma once

// The parts of a sign-off, by name.

#include "model/sign_off_records.hpp"

namespace fabricmark {

inline PartRecord host_part(const std::string& host) { return {PartKind::host, host}; }

/// Takes an endpoint, a check or a finding.
PartRecord nic_part(const auto& row) { return {PartKind::nic, row.host, row.device}; }

/// Takes a link's verdict, a finding, or the port at the sending end.
PartRecord link_part(const auto& row) {
  return {PartKind::link, row.switch_name, row.port, row.peer_switch, row.peer_port};
}

inline PartRecord reversed(const PartRecord& part) {
  return {part.kind, part.peer, part.peer_member, part.name, part.member};
}

inline bool is_on_a_host(const PartRecord& part) {
  return part.kind == PartKind::host || part.kind == PartKind::nic;
}

/// Returns the part of the fabric that a finding names, in both directions if it names both. Takes
/// a finding about a path, link, stretch or switch, or about uplinks.
inline std::vector<PartRecord> fabric_parts_of(const Finding& finding) {
  PartRecord part = link_part(finding);
  part.kind = finding.part;
  if (finding.part == PartKind::path || finding.switch_name.empty())
    part = {finding.part, finding.host, finding.device, finding.peer_host, finding.peer_device};
  if (part.peer.empty() || finding.direction != Direction::both) return {part};
  return {part, reversed(part)};
}

}  // namespace fabricmark
