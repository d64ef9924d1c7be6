#include "launch/survey.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/host_names.hpp"
#include "base/ranges.hpp"
#include "launch/diagnosis.hpp"
#include "launch/slurm_job.hpp"
#include "model/scenario.hpp"
#include "output/slurm_nodes.hpp"

namespace fabricmark::survey_test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

TEST(Answers, ThoseOfLargeHostsSurviveSlurmsCuttingAndMixingOfLines) {
  std::vector<Strings> printed;
  for (const char* host : {"gpu01", "gpu02"}) {
    HostSurvey answer{.host = host, .build = own_build()};
    for (int port = 0; port < 40; ++port)
      answer.rdma_ports.emplace_back().name = host + std::to_string(port);
    printed.push_back(survey_lines(answer));
  }
  SurveyReader reader;
  for (std::size_t line = 0; line < printed[0].size(); ++line) {
    for (const Strings& lines : printed)
      EXPECT_TRUE(reader.take("0: " + lines[line].substr(0, 1000)));
  }
  ASSERT_EQ(reader.answers().size(), 2);
  for (const HostSurvey& answer : reader.answers())
    EXPECT_EQ(answer.rdma_ports.at(39).name, answer.host + "39");
}

/// A launcher that counts its starts, and then runs a shell's command.
class Surveying : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::vector<SurveyResult> ask(const std::string& hosts, const std::string& command,
                                const std::string& arguments, Nanos timeout) {
    std::filesystem::create_directories(folder_);
    std::ofstream(folder_ / "mpirun") << "#!/bin/sh\necho >>\"$0.log\"\n" << command << "\n";
    std::filesystem::permissions(folder_ / "mpirun", std::filesystem::perms::owner_all);
    Scenario scenario;
    scenario.run.launcher = folder_ / "mpirun";
    scenario.run.launcher_args = arguments;
    std::vector<SurveyResult> results;
    for (const auto& host : expand_names(hosts)) results.push_back({host});
    return survey_hosts(Launcher(scenario), results, {}, timeout);
  }

  std::uintmax_t starts() const { return std::filesystem::file_size(folder_ / "mpirun.log"); }

 private:
  std::filesystem::path folder_ = testing::TempDir() + "survey" + std::to_string(getpid());
};

/// Begins a launcher's command. It sets `$hosts` to the hosts that the launcher was given.
const std::string with_hosts =
    R"(while [ "$1" != -H ]; do shift; done; hosts=$(echo "$2" | sed 's/:1//g; s/,/ /g'); )";
const std::string all_answer =
    R"(for h in $hosts; do echo "@fabricmark-answer {\"host\": \"$h\", \"build\": \"0\"}"; done)";

TEST_F(Surveying, OnlyASampleIsAskedWhenEveryLaunchHangs) {
  const auto results = ask("gpu[001-512]", "exec sleep 100", "", second);
  EXPECT_LE(starts(), 1 + 32);
  EXPECT_TRUE(results.front().timed_out);
  EXPECT_FALSE(seems_dead(results.back()));
}

TEST_F(Surveying, HostsThatAreAllSlowAllAnswer) {
  const auto results = ask("gpu[001-512]", with_hosts + "sleep 1.1; " + all_answer, "", 4 * second);
  for (const SurveyResult& result : results) EXPECT_TRUE(result.answer) << result.host;
  EXPECT_LT(starts(), 100);
}

TEST_F(Surveying, TheHostsAfterManyDeadOnesAreFound) {
  const auto refusal = "case $hosts in *a*) exit 255;; esac; ";
  const auto results = ask("a[01-36],b[1-4]", with_hosts + refusal + all_answer, "", 60 * second);
  for (const SurveyResult& result : results)
    EXPECT_EQ(result.answer.has_value(), result.host[0] == 'b') << result.host;
}

TEST_F(Surveying, TheImportOfAnImageIsNotCutShort) {
  const auto answer = R"(sleep 1.1; echo '@fabricmark-answer {"host": "a", "build": "0"}')";
  EXPECT_TRUE(ask("a", answer, "--container-image=x", 4 * second).at(0).answer);
  EXPECT_EQ(starts(), 1);
}

TEST(SlurmJob, GpusOfAllTypesCountAndSharesAndOtherJobsDoNot) {
  const JobGres gres = read_job_gres(
      {"JobId=8 ArrayJobId=7 ArrayTaskId=0", "     Nodes=c1 CPU_IDs=0 Mem=1 GRES=gpu:1(IDX:0)",
       "JobId=7 ArrayJobId=7 ArrayTaskId=1", "   NumNodes=4 NumCPUs=8",
       "     Nodes=a[1-2] Mem=1 GRES=gpu:a100:2(IDX:0,3),gpu:t4:1(IDX:1),nic:2(IDX:0-1)",
       "     Nodes=b1 CPU_IDs=0 Mem=1 GRES=lustre(CNT:4),gpu:1(IDX:2),shard:8(IDX:2)",
       "     Nodes=b2 CPU_IDs=0 Mem=1 GRES=(null)"},
      "7");
  const Gres large{{"gpu", 3}, {"nic", 2}};
  EXPECT_THAT(gres,
              ElementsAre(Pair("a1", large), Pair("a2", large), Pair("b1", Gres{{"gpu", 1}})));
}

TEST(HostNames, ANameFindsTheHostsThatItFitsBest) {
  const HostNames names({{"worker.1.lab", "10.0.0.1", "fd00::1", "b"}, {"worker.2.lab"}, {"b"}});
  for (const char* name : {"WORKER.1.lab", "worker.1", "10.0.0.1", "FD00:0::1"})
    EXPECT_THAT(names.find(name), ElementsAre("worker.1.lab")) << name;
  EXPECT_THAT(names.find("worker"), ElementsAre("worker.1.lab", "worker.2.lab"));
  EXPECT_THAT(names.find("b.example"), ElementsAre("b"));
  for (const char* name : {"worker.3.lab", "10", "10.0.0.2"})
    EXPECT_THAT(names.find(name), IsEmpty());
}

TEST(NodeNames, ADomainGoesOnlyWhereSlurmLacksItAndTheRestStillTellsHostsApart) {
  RunHeader header;
  header.launches.push_back({.node_list = "n1.east"});
  std::vector<HostVerdict> hosts;
  for (const char* host : {"Gpu1.lab", "n1.east", "w.1.lab", "w.2.lab", "10.0.0.1"})
    hosts.push_back({host, HostStanding::bad});
  Strings nodes;
  for (const HostVerdict& each : as_slurm_nodes(hosts, header)) nodes.push_back(each.host);
  EXPECT_THAT(nodes, ElementsAre("Gpu1", "n1.east", "w.1.lab", "w.2.lab", "10.0.0.1"));
}

}  // namespace
}  // namespace fabricmark::survey_test
