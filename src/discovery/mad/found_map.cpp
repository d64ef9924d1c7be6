// From the nodes that libibnetdisc found to a map, and to what that map lacks.

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "discovery/mad/node_search.hpp"
#include "discovery/mad/port_info.hpp"
#include "discovery/mad/switch_tables.hpp"
#include "fabric/infiniband/subnet_map.hpp"

namespace fabricmark {
namespace {

/// Returns nothing if the port or its switch's port 0 did not answer. The library then keeps zeros.
std::optional<PortInfo> found_port_info(const ibnd_port_t* port) {
  const auto answered = [](const ibnd_port_t* each) {
    return each != nullptr && mad_field(each->info, IB_PORT_STATE_F) != 0;
  };
  if (!answered(port)) return std::nullopt;
  const ibnd_port_t* with_capabilities =
      port->node->type == IB_NODE_SWITCH ? port->node->ports[0] : port;
  if (with_capabilities == nullptr) return std::nullopt;
  return PortInfo{port->info, with_capabilities->info, port->ext_info};
}

std::string node_description_in(const void* bytes) {
  const auto* text = static_cast<const char*>(bytes);
  return {text, strnlen(text, IB_SMP_DATA_SIZE)};
}

class FoundMap {
 public:
  FoundMap(const ibnd_fabric_t& found, MadAsker& subnet) {
    read_descriptions(found, subnet);
    std::vector<const ibnd_node_t*> switches;
    std::vector<ReachedNode> reached;
    for (const auto* node = found.switches; node != nullptr; node = node->type_next) {
      switches.push_back(node);
      reached.push_back({node->path_portid, {MadAnswer::Kind::given}});
      std::ranges::copy(node->info, reached.back().info.bytes.begin());
    }
    const auto routing = read_routing(subnet, reached);
    const auto tables = read_linear_tables(subnet, reached);
    for (std::size_t n = 0; n < switches.size(); ++n) {
      const ibnd_node_t& node = *switches[n];
      builder_.add_switch(
          {node.guid, description_of(node), node.smalid, node.numports, routing[n]});
      if (tables[n]) {
        builder_.add_forwarding(node.guid, 0, *tables[n]);
      } else {
        without_table_.insert(guid_text(node.guid));
      }
      for (int port = 1; port <= node.numports; ++port) add_port(node, port);
    }
  }

  SubnetDiscovery finish() const {
    SubnetDiscovery found{.map = builder_.finish(),
                          .port_guids = {port_guids_.begin(), port_guids_.end()},
                          .notes = builder_.notes()};
    for (const auto& each : found.map.switches) {
      const auto list = [&](const PortsById& ports, std::vector<SubnetPort>& listed) {
        for (auto [at, end] = ports.equal_range(each.id); at != end; ++at)
          listed.push_back({each.name, each.id, at->second});
      };
      list(silent_, found.silent);
      list(inactive_, found.inactive);
      if (without_table_.contains(each.id)) found.without_table.push_back(each.name);
    }
    return found;
  }

 private:
  using PortsById = std::multimap<std::string, int>;

  /// A description that was lost looks like an empty one, so those are asked for again.
  void read_descriptions(const ibnd_fabric_t& found, MadAsker& subnet) {
    std::vector<const ibnd_node_t*> nameless;
    std::vector<NodeQueries> asked;
    for (const auto* node = found.nodes; node != nullptr; node = node->next) {
      if (node->nodedesc[0] != 0) {
        descriptions_[node] = node_description_in(node->nodedesc);
      } else {
        nameless.push_back(node);
        asked.push_back({node->path_portid, {{IB_ATTR_NODE_DESC}}});
      }
    }
    const auto answers = subnet.ask(asked);
    for (std::size_t n = 0; n < nameless.size(); ++n)
      if (answers[n][0]) descriptions_[nameless[n]] = node_description_in(answers[n][0].data());
  }

  std::string description_of(const ibnd_node_t& node) const {
    const auto found = descriptions_.find(&node);
    return found != descriptions_.end() ? found->second : "";
  }

  void add_port(const ibnd_node_t& node, int number) {
    const ibnd_port_t* port = node.ports[number];
    const ibnd_port_t* peer = port != nullptr ? port->remoteport : nullptr;
    const auto here = found_port_info(port);
    const auto there = found_port_info(peer);
    // The library does not follow a link that is recovering from an error, although it is active.
    if (here && !here->is_link_up() && here->state() == SubnetPortState::down && peer == nullptr)
      return;
    if (!here || !there || !descriptions_.contains(peer->node))
      silent_.emplace(guid_text(node.guid), number);
    if (peer == nullptr) return;
    if (here && here->state() == SubnetPortState::inactive)
      inactive_.emplace(guid_text(node.guid), number);

    const LinkRate rate = here && there ? here->rate_with(*there)
                          : here        ? here->rate()
                          : there       ? there->rate()
                                        : LinkRate{};
    const SubnetSwitchPort at{node.guid, number};
    if (peer->node->type == IB_NODE_SWITCH) {
      const SubnetSwitchPort other{peer->node->guid, peer->portnum};
      if (at <= other) builder_.add_trunk(at, other, rate);
    } else if (peer->node->type == IB_NODE_ROUTER) {
      builder_.add_router(at);
    } else {
      builder_.add_adapter(
          at, {peer->guid, peer->portnum, peer->base_lid, description_of(*peer->node)}, rate);
      port_guids_.insert(guid_text(peer->guid));
    }
  }

  SubnetMapBuilder builder_;
  std::map<const ibnd_node_t*, std::string> descriptions_;
  PortsById silent_;
  PortsById inactive_;
  std::set<std::string> without_table_;
  std::set<std::string> port_guids_;
};

}  // namespace

SubnetDiscovery map_found_nodes(const ibnd_fabric_t& found, MadAsker& subnet) {
  try {
    return FoundMap(found, subnet).finish();
  } catch (const InputError& contradiction) {
    throw SubnetRefused(SubnetObstacle::failed, contradiction.what());
  }
}

}  // namespace fabricmark
