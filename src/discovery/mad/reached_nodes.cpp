#include "discovery/mad/reached_nodes.hpp"

namespace fabricmark {

std::vector<ReachedNode> reach_nodes(MadAsker& subnet, const std::vector<MappedNode>& nodes) {
  std::vector<NodeQueries> asked(nodes.size());
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    asked[n].address.lid = nodes[n].lid;
    if (nodes[n].guid != 0 && IB_LID_VALID(nodes[n].lid)) asked[n].queries = {{IB_ATTR_NODE_INFO}};
  }
  const auto answers = subnet.ask(asked);
  std::vector<ReachedNode> reached(nodes.size());
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    if (answers[n].empty() || !answers[n][0]) continue;
    const auto guid_field = nodes[n].is_switch() ? IB_NODE_GUID_F : IB_NODE_PORT_GUID_F;
    if (mad_field64(answers[n][0].data(), guid_field) == nodes[n].guid)
      reached[n] = {asked[n].address, answers[n][0]};
  }
  return reached;
}

std::vector<MadAnswer> ask_each_node(MadAsker& asker, const std::vector<ReachedNode>& nodes,
                                     MadQuery query,
                                     bool (*applies)(const std::uint8_t* node_info)) {
  std::vector<NodeQueries> asked;
  for (const auto& node : nodes) {
    asked.push_back({node.address});
    if (node.info && (applies == nullptr || applies(node.info.data())))
      asked.back().queries = {query};
  }
  std::vector<MadAnswer> answers;
  for (const auto& each : asker.ask(asked)) answers.push_back(each.empty() ? MadAnswer{} : each[0]);
  return answers;
}

}  // namespace fabricmark
