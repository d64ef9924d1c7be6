#include "discovery/mad/queries.hpp"

#include <deque>
#include <iterator>
#include <map>

namespace fabricmark {
namespace {

/// One for each try.
constexpr std::array mad_timeouts{100 * millisecond, 200 * millisecond, 700 * millisecond};
constexpr int most_mads_lost = 2;
/// A query that is this old is probably lost, and lets another be sent, up to `most_mads_awaited`.
constexpr Nanos mad_overdue = 20 * millisecond;
constexpr std::size_t most_mads_awaited = 512;

/// Where the asking of one node stands.
struct MadTurn {
  std::size_t node{};
  std::size_t query{};
  std::size_t tries{};
  int lost{};
  Nanos sent{};
};

/// The queries are in the order of their sending.
bool has_room_for_mad(const std::map<std::uint32_t, MadTurn>& awaited, std::size_t window,
                      Nanos now) {
  if (awaited.size() < window) return true;
  return awaited.size() < most_mads_awaited &&
         now - std::prev(awaited.end(), static_cast<std::ptrdiff_t>(window))->second.sent >
             mad_overdue;
}

}  // namespace

std::vector<std::vector<MadAnswer>> MadAsker::ask(const std::vector<NodeQueries>& nodes) {
  std::vector<std::vector<MadAnswer>> answers;
  std::deque<MadTurn> waiting;
  for (const auto& node : nodes) {
    if (!node.queries.empty()) waiting.push_back({answers.size()});
    answers.emplace_back(node.queries.size());
  }

  const auto settle = [&](MadTurn turn, const MadAnswer& answer) {
    const bool lost = answer.kind == MadAnswer::Kind::none || answer.kind == MadAnswer::Kind::busy;
    if (!lost || ++turn.tries == mad_timeouts.size()) {
      answers[turn.node][turn.query] = answer;
      turn = {turn.node, turn.query + 1, 0, lost ? turn.lost + 1 : 0};
    }
    if (turn.query < answers[turn.node].size() && turn.lost < most_mads_lost)
      waiting.push_back(turn);
  };

  std::map<std::uint32_t, MadTurn> awaited;
  Nanos next_pulse = 0;
  while (!waiting.empty() || !awaited.empty()) {
    const Nanos now = monotonic_now();
    if (now > deadline_) break;
    if (now >= next_pulse) {
      keep_alive_();
      next_pulse = now + 100 * millisecond;
    }
    if (!waiting.empty() && has_room_for_mad(awaited, channel_.window(), now)) {
      MadTurn turn = waiting.front();
      waiting.pop_front();
      turn.sent = now;
      const NodeQueries& node = nodes[turn.node];
      if (channel_.send(++last_id_, node.address, node.queries[turn.query],
                        mad_timeouts[turn.tries])) {
        awaited[last_id_] = turn;
      } else {
        settle(turn, {});
      }
    } else if (const auto arrival = channel_.receive(mad_overdue)) {
      if (const auto turn = awaited.extract(arrival->id)) settle(turn.mapped(), arrival->answer);
    }
  }
  return answers;
}

}  // namespace fabricmark
