#include "output/subnet_text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fabricmark {
namespace {

struct ObstacleWords {
  const char* cause;
  /// It is empty if nothing but the files would help.
  const char* remedy;
};

ObstacleWords words_for(SubnetObstacle obstacle) {
  switch (obstacle) {
    case SubnetObstacle::not_built:
      return {"this build lacks libibnetdisc",
              "Build with libibnetdisc-dev, libibmad-dev and libibumad-dev, or rdma-core-devel."};
    case SubnetObstacle::no_library:
      return {"a library is missing",
              "Install infiniband-diags, which brings libibnetdisc, libibmad and libibumad."};
    case SubnetObstacle::no_device:
      return {"it has no umad device",
              "Load the module ib_umad, and give a container /dev/infiniband/umad*."};
    case SubnetObstacle::no_privilege:
      return {"this user may not open /dev/infiniband/umad*",
              "Run as a user who may, such as root."};
    case SubnetObstacle::no_management:
      return {"the port may not send management datagrams, as a virtual function may not", ""};
    case SubnetObstacle::port_down: return {"its link is down", "Check its cable"};
    case SubnetObstacle::no_answer:
      return {"the port or its switch does not answer, probably because the subnet has an M_Key",
              ""};
    case SubnetObstacle::no_switch: return {"it is not cabled to a switch", ""};
    case SubnetObstacle::out_of_time: return {"the search for its nodes did not end in time", ""};
    case SubnetObstacle::failed: return {"the search for its nodes failed", ""};
  }
  return {"", ""};
}

std::string first_few_of(Strings names) {
  constexpr std::size_t most = 4;
  const std::size_t more = names.size() - std::min(names.size(), most);
  names.resize(names.size() - more);
  return join(names) + (more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string subnet_ports_text(const std::vector<SubnetPort>& ports) {
  Strings names;
  names.reserve(ports.size());
  for (const auto& each : ports)
    names.push_back(fmt::format("{} port {}", each.switch_name, each.port));
  return first_few_of(names);
}

}  // namespace

std::string subnet_refusal_text(const SubnetRefusal& refusal) {
  return fmt::format("the subnet of {} port {} cannot be read: {}{}", refusal.device, refusal.port,
                     words_for(refusal.obstacle).cause,
                     refusal.detail.empty() ? "" : " (" + refusal.detail + ")");
}

std::string subnet_remedy_text(const SubnetRefusal& refusal) {
  if (refusal.obstacle == SubnetObstacle::no_switch) return "There is no fabric to discover";
  std::string remedy = words_for(refusal.obstacle).remedy;
  if (refusal.obstacle == SubnetObstacle::port_down) return remedy;
  Strings options{"-C", refusal.device, "-P", std::to_string(refusal.port)};
  std::string where;
  if (refusal.obstacle == SubnetObstacle::no_answer) options.insert(options.end(), {"-y", "M_KEY"});
  if (refusal.obstacle == SubnetObstacle::no_management) {
    options.clear();
    where = " on the subnet manager's host";
  }
  const auto command = [&](Strings words) {
    words.insert(words.end(), options.begin(), options.end());
    return shell_line(words);
  };
  return fmt::format(
      "{} an administrator run `({}; {}) > subnet.txt`{}, and pass `--topology subnet.txt`",
      remedy.empty() ? "Have" : remedy + " Or have", command({"ibnetdiscover"}),
      command({"dump_fts", "-n"}), where);
}

Strings subnet_gap_notes(const SubnetDiscovery& found) {
  Strings notes = found.notes;
  if (!found.silent.empty()) {
    notes.push_back(
        fmt::format("discovery got no answer at or behind {}, so the map may lack cables and nodes",
                    subnet_ports_text(found.silent)));
  }
  if (!found.inactive.empty()) {
    notes.push_back(fmt::format("the link is up but not active at {}; see the subnet manager's log",
                                subnet_ports_text(found.inactive)));
  }
  if (!found.without_table.empty()) {
    notes.push_back(fmt::format(
        "the forwarding table of {} could not be read, so routes that pass there are unknown",
        first_few_of(found.without_table)));
  }
  return notes;
}

}  // namespace fabricmark
