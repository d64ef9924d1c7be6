#include "signoff/sign_off.hpp"

#include "blame/part.hpp"
#include "output/slurm_nodes.hpp"
#include "signoff/merge.hpp"

namespace fabricmark {

SignOff sign_off(const Strings& paths) {
  Strings notes;
  Merge merge;
  for (const RunTime& time : runs_in_order(paths, notes))
    merge.add(read_stored_run(time, merge.has_unseen_hosts()));
  return std::move(merge).finish(notes);
}

std::string name_of_link(const SignedLink& link) {
  return part_name({.part = PartKind::link,
                    .switch_name = link.switch_name,
                    .port = link.port,
                    .peer_switch = link.peer_switch,
                    .peer_port = link.peer_port});
}

std::vector<HostVerdict> SignOff::host_verdicts() const {
  std::vector<HostVerdict> rows;
  rows.reserve(hosts.size());
  for (const SignedHost& each : hosts)
    rows.push_back({each.host, each.standing, each.reason, each.next_step});
  return rows;
}

std::vector<HostVerdict> SignOff::slurm_nodes() const {
  RunHeader header;
  header.launches = launches;
  return as_slurm_nodes(host_verdicts(), header);
}

Strings SignOff::repaired_nodes() const {
  const std::vector<HostVerdict> nodes = slurm_nodes();
  Strings names;
  for (std::size_t place = 0; place < hosts.size(); ++place) {
    if (hosts[place].is_repaired() && hosts[place].former_fault->cleared_in + 1 == runs.size())
      names.push_back(nodes[place].host);
  }
  return names;
}

std::vector<LinkVerdict> SignOff::link_verdicts() const {
  std::vector<LinkVerdict> rows;
  rows.reserve(links.size());
  for (const SignedLink& each : links)
    rows.push_back({std::nullopt, each.switch_name, each.port, each.peer_switch, each.peer_port,
                    each.crossed, each.standing});
  return rows;
}

}  // namespace fabricmark
