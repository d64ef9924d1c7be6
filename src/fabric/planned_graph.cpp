#include "fabric/graph.hpp"

namespace fabricmark {

SwitchGraph planned_graph(const std::vector<Endpoint>& endpoints,
                          const std::vector<CableRecord>& cables) {
  SwitchGraph graph;
  std::map<std::string, int> numbers;
  const auto number_of = [&](const std::string& name) {
    const int next = static_cast<int>(graph.names.size());
    const int number = name.empty() ? next : numbers.emplace(name, next).first->second;
    if (number == next) graph.names.push_back(name);
    return number;
  };
  for (const Endpoint& each : endpoints) graph.leaves.push_back(number_of(each.switch_name));
  for (const CableRecord& cable : cables) {
    if (cable.traced) continue;
    graph.is_whole = true;
    const int from = number_of(cable.from);
    const int to = number_of(cable.to);
    graph.links.push_back({from, to, cable.port, cable.to_port, cable.to_address});
    if (!cable.to_address.empty()) graph.owners.emplace(cable.to_address, to);
  }
  return graph;
}

}  // namespace fabricmark
