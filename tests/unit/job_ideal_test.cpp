// A job's ideal time, against arithmetic and against schedules that could really happen.

#include "base/random.hpp"
#include "fabric/ceiling.hpp"
#include "job/ideal.hpp"
#include "tests/unit/verdict_support.hpp"

namespace fabricmark::job_ideal_test {
namespace {

/// At 8 Gb/s, this takes a second.
constexpr std::int64_t gigabyte = 1'000'000'000;

Job job_of(std::vector<Transfer> transfers, TriggerId triggers = 0) {
  for (TransferId id = 0; Transfer & each : transfers) each.id = id++;
  return {std::move(transfers), triggers};
}

double ideal_of(std::vector<Transfer> transfers, TriggerId triggers = 0) {
  return ideal_seconds(PortCeilings::uniform(6, 8), job_of(std::move(transfers), triggers)).value();
}

TEST(JobIdeal, TransfersShareALinkOnlyInOneDirection) {
  EXPECT_DOUBLE_EQ(ideal_of({{1, 0, gigabyte}, {2, 0, 2 * gigabyte}, {3, 0, gigabyte}}), 4);
  EXPECT_DOUBLE_EQ(ideal_of({{0, 1, gigabyte}, {0, 2, 2 * gigabyte}}), 3);
  EXPECT_DOUBLE_EQ(ideal_of({{0, 1, gigabyte}, {1, 0, gigabyte}, {2, 3, gigabyte}}), 1);
}

TEST(JobIdeal, ALinkCarriesNothingBeforeItIsDue) {
  EXPECT_DOUBLE_EQ(
      ideal_of({{1, 0, gigabyte}, {2, 0, gigabyte, 5 * second}, {3, 0, gigabyte, 5 * second}}), 7);
  EXPECT_DOUBLE_EQ(ideal_of({{1, 0, 4 * gigabyte}, {2, 0, gigabyte, second}}), 5);
}

TEST(JobIdeal, AChainAddsItsTransfersAndItsGaps) {
  EXPECT_DOUBLE_EQ(ideal_of({{.src = 0, .dst = 1, .bytes = gigabyte, .on_received = 0},
                             {1, 2, 2 * gigabyte, 3 * second, 0, 1, 1},
                             {2, 3, gigabyte, 0, 1, 1}},
                            2),
                   7);
}

TEST(JobIdeal, ABarrierWaitsForAWholeIncastAndAFirstSignalDoesNot) {
  const auto after = [](std::int32_t signals) {
    return ideal_of({{.src = 1, .dst = 0, .bytes = gigabyte, .on_received = 0},
                     {.src = 2, .dst = 0, .bytes = 2 * gigabyte, .on_received = 0},
                     {4, 5, 10 * gigabyte, 0, 0, signals}},
                    1);
  };
  EXPECT_DOUBLE_EQ(after(1), 11);
  EXPECT_DOUBLE_EQ(after(2), 13);
}

TEST(JobIdeal, IsUnknownIfARateThatItNeedsIs) {
  PortCeilings ceilings = PortCeilings::uniform(3, 8);
  ceilings.gbps[ceilings.ports[2].rx.cable] = INFINITY;
  EXPECT_EQ(ideal_seconds(ceilings, job_of({{2, 1, gigabyte}})), 1);
  EXPECT_EQ(ideal_seconds(ceilings, job_of({{2, 1, gigabyte}, {0, 2, 1}})), std::nullopt);
}

TEST(JobIdeal, NoScheduleOfARandomJobBeatsIt) {
  constexpr Rank ranks = 4;
  constexpr TriggerId triggers = 3;
  Random random(1);
  int met_exactly = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    // Each transfer is run as it is drawn, and has both of its links to itself.
    std::vector<Transfer> transfers(1 + random.below(8));
    std::vector<std::vector<double>> signalled(triggers);
    std::vector<double> tx_free(ranks);
    std::vector<double> rx_free(ranks);
    double end = 0;
    for (Transfer& each : transfers) {
      each.src = static_cast<Rank>(random.below(ranks));
      each.dst = (each.src + 1 + static_cast<Rank>(random.below(ranks - 1))) % ranks;
      each.bytes = (1 + random.below(4)) * gigabyte;
      each.start = random.below(3) * second;
      double due = to_seconds(each.start);
      if (const auto at = random.below(triggers); !signalled[at].empty()) {
        each.waits_for = static_cast<TriggerId>(at);
        each.signals = 1 + static_cast<std::int32_t>(random.below(signalled[at].size()));
        std::ranges::sort(signalled[at]);
        due += signalled[at][each.signals - 1];
      }
      const double done = std::max({due, tx_free[each.src], rx_free[each.dst]}) +
                          static_cast<double>(each.bytes) / gigabyte;
      tx_free[each.src] = rx_free[each.dst] = done;
      end = std::max(end, done);
      for (TriggerId* signal : {&each.on_sent, &each.on_received}) {
        *signal = static_cast<TriggerId>(random.below(triggers + 1)) - 1;
        if (*signal != no_trigger) signalled[*signal].push_back(done);
      }
    }
    const double ideal = ideal_of(transfers, triggers);
    ASSERT_LE(ideal, end + 1e-9) << trial;
    met_exactly += ideal > end - 1e-9 ? 1 : 0;
  }
  EXPECT_GT(met_exactly, 500);
}

TEST(JobIdeal, TakesTheFasterOfWhatALinkIsAndShouldBe) {
  SimulatedCluster cluster(7, 1, "{}");
  auto& endpoints = cluster.header.endpoints;
  endpoints[0].link_gbps = 100;
  endpoints[5].link_gbps = endpoints[6].link_gbps = 800;
  expect_links(endpoints, {});
  WorkloadSettings settings = cluster.asked.workloads[0].settings;
  settings.job.chunk_size = 5000;
  const PortCeilings ceilings = job_ceilings(endpoints, settings);
  // RoCE v2 over IPv4 adds 82 bytes to each 4096.
  const double at_400 = 8.0 * (4096 + 82) / 4096 / 400;
  EXPECT_NEAR(*ideal_seconds(ceilings, 0, 1, gigabyte), at_400, 1e-8);
  EXPECT_NEAR(*ideal_seconds(ceilings, 5, 1, gigabyte), at_400, 1e-8);
  EXPECT_NEAR(*ideal_seconds(ceilings, 5, 6, gigabyte), at_400 / 2, 1e-8);
}

TEST(JobIdeal, ThePortsOfOneCardShareItsPcieLink) {
  SimulatedCluster cluster(2, 2, "{}");
  for (Endpoint& each : cluster.header.endpoints) {
    each.pci_address = fmt::format("0000:01:00.{}", each.rail);
    each.pcie_gbps = 500;
  }
  expect_links(cluster.header.endpoints, {});
  const auto ceilings = job_ceilings(cluster.header.endpoints, cluster.asked.workloads[0].settings);
  // PCIe adds 24 bytes to each 256.
  EXPECT_NEAR(*ideal_seconds(ceilings, job_of({{0, 2, gigabyte}, {1, 3, gigabyte}})),
              2 * 8.0 * (256 + 24) / 256 / 500, 1e-8);
}

}  // namespace
}  // namespace fabricmark::job_ideal_test
