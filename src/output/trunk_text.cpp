#include "output/trunk_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output/figures.hpp"
#include "results/trunk_loads.hpp"

namespace fabricmark {
namespace {

std::string_view why_inexact(TrunkDoubt doubt) {
  switch (doubt) {
    case TrunkDoubt::none: break;
    case TrunkDoubt::untraced: return "some routes could not be traced to their end";
    case TrunkDoubt::silent_hops: return "some switches did not answer the traces";
    case TrunkDoubt::ambiguous: return "the traces do not tell some cables apart";
    case TrunkDoubt::adaptive: return "the switches route adaptively";
    case TrunkDoubt::rerouted: return "routes have changed since the run began";
    case TrunkDoubt::no_route: return "neither traces nor forwarding tables show some routes";
    case TrunkDoubt::too_many_lanes: return "there are more lanes than flow_paths; raise it";
    case TrunkDoubt::uncounted: return "some traffic was lost on the way, or is not counted";
    case TrunkDoubt::unconfirmed_tables:
      return "the forwarding tables were not read from the switches";
    case TrunkDoubt::no_plan: return "traces miss idle trunks; give a topology that has all cables";
  }
  return "";
}

std::string imbalance_text(std::optional<double> imbalance, TrunkDoubt doubt) {
  return imbalance ? at_least(gives_lower_bounds(doubt), format_factor(imbalance)) : "";
}

}  // namespace

void print_trunks(const TextLines& out, const CaseTally& tally) {
  const auto& windows = tally.trunks();
  const TrunkSummary all = summarise_trunks(windows);
  if (!all.doubt) return;
  Strings lines;
  if (all.imbalance) {
    const TrunkWindow& worst = *std::ranges::max_element(windows, {}, &TrunkWindow::imbalance);
    lines.push_back(
        fmt::format("the worst switch's busiest uplink had {} its mean{}; Jain's index {:.2f}",
                    imbalance_text(all.imbalance, *all.doubt),
                    windows.size() > 1 ? ", on average" : "", all.fairness.value_or(1)));
    lines.push_back(fmt::format("most uneven: {}, {}", worst.worst_switch,
                                imbalance_text(worst.imbalance, worst.doubt)));
  }
  const TrunkWindow& busiest = *std::ranges::max_element(
      windows, {}, [](const TrunkWindow& each) { return std::pair(each.share, each.gbps); });
  if (busiest.gbps)
    lines.push_back(fmt::format(
        "busiest: {}, {}{}", busiest.busiest_trunk, format_gbps(busiest.gbps),
        busiest.share ? ", " + format_share(busiest.share) + " of what it allows" : ""));
  if (auto doubt = doubt_about_trunks(tally); !doubt.empty()) lines.push_back(std::move(doubt));
  out.item("trunks", lines, "  ");
}

std::string imbalance_cell(const CaseTally& tally) {
  const TrunkSummary all = summarise_trunks(tally.trunks());
  if (!all.doubt) return "";
  return all.imbalance                    ? imbalance_text(all.imbalance, *all.doubt)
         : *all.doubt == TrunkDoubt::none ? ""
                                          : "unknown";
}

std::string busiest_trunk_cell(const CaseTally& tally) {
  const auto busiest = std::ranges::max_element(tally.trunks(), {}, &TrunkWindow::gbps);
  if (busiest == tally.trunks().end() || !busiest->gbps) return "";
  return at_least(gives_lower_bounds(busiest->doubt), format_gbps(busiest->gbps));
}

std::string doubt_about_trunks(const CaseTally& tally) {
  const TrunkSummary all = summarise_trunks(tally.trunks());
  if (all.doubt > TrunkDoubt::none)
    return fmt::format("the trunks' loads are not exact, since {}", why_inexact(*all.doubt));
  return all.doubt && !all.imbalance ? "no traffic crossed a trunk" : "";
}

}  // namespace fabricmark
