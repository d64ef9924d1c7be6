// Nothing leaks from a result or a log, and nothing is lost from a result file.

#include <sys/stat.h>

#include "base/printable.hpp"
#include "base/secrets.hpp"
#include "store/result_claim.hpp"
#include "store/result_writer.hpp"
#include "support.hpp"

namespace fabricmark::safekeeping_test {
namespace {

namespace fs = std::filesystem;
using Intent = ResultClaim::Intent;
using testing::UnorderedElementsAre;

TEST(Secrets, AreToldByTheirNameOrForm) {
  for (const char* name : {"HF_TOKEN", "WANDB_API_KEY", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD",
                           "SLURM_JWT", "MYSQL_PWD", "apiKey", "DOCKER_AUTH_CONFIG", "token2"})
    EXPECT_EQ(masked_value(name, "x"), "***") << name;
  for (const char* name : {"NCCL_IB_PKEY", "TOKENIZERS_PARALLELISM", "LD_LIBRARY_PATH", "author"})
    EXPECT_EQ(masked_value(name, "x"), "x") << name;
  EXPECT_EQ(masked_value("https_proxy", "http://ann:p@ss@proxy:3128/a@b"),
            "http://***@proxy:3128/a@b");
  for (const char* value :
       {"postgres://u:SEKRET/x@h/db", "Authorization: Bearer SEKRET", R"({"password": "SEKRET"})",
        "login --token SEKRET", "A_TOKEN:SEKRET"}) {
    EXPECT_THAT(masked_value("X", value), testing::Not(HasSubstr("SEKRET")));
    EXPECT_THAT(masked_command({"--env", std::string("X=") + value}),
                testing::Not(HasSubstr("SEKRET")));
  }
  EXPECT_THAT(masked_json(R"({"X": "{\"password\": \"SEKRET\"}"})"),
              testing::Not(HasSubstr("SEKRET")));
  EXPECT_EQ(masked_value("X", "http://host:80/a@b"), "http://host:80/a@b");
  EXPECT_EQ(masked_value("HUB", "hf_" + std::string(34, 'a')), "***");
  EXPECT_EQ(masked_value("HOST", "sk-rack12-gpu-node-0001"), "sk-rack12-gpu-node-0001");
}

TEST(Secrets, AreMaskedInACommandHoweverTheyAreGiven) {
  EXPECT_EQ(masked_command({"--env", "A_TOKEN=two words", "--set=env=A_KEY=x=y", "--pkey=0x8001",
                            "--launcher-args", "-x A_TOKEN=x -x 'B_KEY=y z' -x C_KEY=\"y z\" -v"}),
            R"(--env 'A_TOKEN=***' '--set=env=A_KEY=***' --pkey=0x8001 --launcher-args )"
            R"('-x A_TOKEN=*** -x '\''B_KEY=***'\'' -x C_KEY=*** -v')");
  EXPECT_EQ(error_line("unexpected argument \"A_TOKEN=x y\"; see --help"),
            "fabricmark: error: unexpected argument \"A_TOKEN=***\"; see --help\n");
}

TEST(Secrets, AreMaskedInAScenarioAndItsComments) {
  EXPECT_EQ(masked_json(R"({/* 19" */ "env": {"A_TOKEN" /* new */ :
      "x\"y", "B_KEY": 12, "pkey": "1", // "C_KEY": "old", or D_KEY=older
    }, "launcher_args": "-x \"A_TOKEN=x y\""})"),
            R"({/* 19" */ "env": {"A_TOKEN" /* new */ :
      "***", "B_KEY": "***", "pkey": "1", // "C_KEY": "***", or D_KEY=***
    }, "launcher_args": "-x \"A_TOKEN=***"})");
  EXPECT_EQ(masked_json("{} # A_TOKEN=x\n# \"B_KEY\": y#z"),
            "{} # A_TOKEN=***\n# \"B_KEY\": \"***\"");
  const std::string plain = R"({"description": "a key: b \"c\" https://example.org/d"} /**/ //)";
  EXPECT_EQ(masked_json(plain), plain);
}

TEST(Printable, SpellsOutOnlyWhatIsNotText) {
  EXPECT_EQ(printable("Zürich 東京 🙂 a\\b"), "Zürich 東京 🙂 a\\b");
  EXPECT_EQ(printable("a\nb\r\x1b[2K\x7f\xc2\x9b\xe2\x80\xae\xe2\x80\xac\xef\xbf\xbf"),
            R"(a\nb\r\x1b[2K\x7f\u009b\u202e\u202c\uffff)");
  EXPECT_EQ(printable("\xfc \xc0\x8a \xed\xa0\x80 \xe2\x80"),
            R"(\xfc \xc0\x8a \xed\xa0\x80 \xe2\x80)");
  EXPECT_EQ(printable_lines("a\n\tb"), "a\n\\tb");
}

Strings names_in(const TemporaryFolder& folder) {
  Strings names;
  for (const auto& entry : fs::directory_iterator(folder / ""))
    names.push_back(entry.path().filename());
  return names;
}

void save_note(ResultWriter& writer) {
  writer.append(std::vector{Note{"saved"}});
  writer.commit();
}

mode_t mode_of(const std::string& path) {
  return static_cast<mode_t>(fs::status(path).permissions());
}

TEST(ResultFile, KeepsTheModeThatItHadOrIsGiven) {
  const TemporaryFolder folder;
  const auto path = folder / "run.h5";
  ResultWriter(path, false, {}, [] {}).finish();
  chmod(path.c_str(), 0600);
  ResultReader earlier(path);
  const KeptRows kept{earlier};
  ResultWriter writer(
      path, true, {}, [] {}, &kept);
  save_note(writer);
  for (const auto& name : names_in(folder)) EXPECT_EQ(mode_of(folder / name), 0600) << name;
  chmod(path.c_str(), 0640);
  save_note(writer);
  EXPECT_EQ(mode_of(path), 0640);
  writer.finish();
  EXPECT_EQ(mode_of(path), 0640);
}

TEST(ResultFile, KeepsTextsOfAnyLengthInAnyOrder) {
  const TemporaryFolder folder;
  RunHeader header;
  header.info.scenario = std::string(100'000, 's');
  ResultWriter writer(folder / "run.h5", false, header, [] {});
  // Each batch meets a column that is too narrow, in the file or in its twin.
  const std::vector<Strings> batches{{"", ""},
                                     {"a"},
                                     Strings(9000, "Zürich"),
                                     {std::string("a\0b and more", 12), ""},
                                     {"short"},
                                     {std::string(300, 'x'), "é"},
                                     {"last"}};
  Strings written;
  for (const Strings& batch : batches) {
    std::vector<Note> notes;
    for (const auto& text : batch) notes.push_back({written.emplace_back(text)});
    writer.append(notes);
    writer.commit();
  }
  writer.finish();
  const ResultReader file(folder / "run.h5");
  EXPECT_TRUE(std::ranges::equal(file.header().notes, written, {}, &Note::text));
  EXPECT_EQ(file.header().info.scenario, header.info.scenario);
}

TEST(ResultFile, OutlivesItsFolder) {
  const TemporaryFolder folder;
  const auto path = folder / "results/run.h5";
  fs::create_directory(folder / "results");
  ResultWriter writer(path, false, {}, [] {});
  save_note(writer);
  fs::remove_all(folder / "results");
  save_note(writer);
  writer.append(std::vector{Note{"not yet saved"}});
  fs::remove_all(folder / "results");
  writer.finish();
  EXPECT_EQ(ResultReader(path).header().notes.size(), 3);
}

TEST(ResultFile, DoesNotCallAFileIntactThatIsGone) {
  const TemporaryFolder folder;
  fs::create_directory(folder / "results");
  ResultWriter writer(folder / "results/run.h5", false, {}, [] {});
  fs::remove_all(folder / "results");
  folder.write("results", "a file in the folder's place");
  EXPECT_THAT(complaint<RunError>([&] { save_note(writer); }), HasSubstr("no file is left there"));
}

TEST(ResultClaim, GivesRunsOfOneSecondANameEach) {
  const TemporaryFolder folder;
  folder.write("run.h5", "finished");
  const ResultClaim first(folder / "run.h5", Intent::find_free_name);
  const ResultClaim next(folder / "run.h5", Intent::find_free_name);
  EXPECT_EQ(first.path(), folder / "run-2.h5");
  EXPECT_EQ(next.path(), folder / "run-3.h5");
}

TEST(ResultClaim, RemovesOnlyTheTwinsOfRunsThatAreKnownToBeOver) {
  const TemporaryFolder folder;
  const ResultClaim live(folder / "live.h5", Intent::create);
  fs::copy_file(folder / ".live.h5.lock", folder / ".killed.h5.lock");
  folder.write(".far.h5.lock", "fabricmark on another host");
  for (const std::string name : {"live", "killed", "far", "run"})
    folder.write("." + name + ".h5.twin-0", "");
  folder.write(".run.h5.twin-0-old", "what a kill in a swap left of the result");
  { const ResultClaim resumed(folder / "run.h5", Intent::resume); }
  EXPECT_THAT(names_in(folder), UnorderedElementsAre("run.h5", ".live.h5.lock", ".live.h5.twin-0",
                                                     ".far.h5.lock", ".far.h5.twin-0"));
}

}  // namespace
}  // namespace fabricmark::safekeeping_test
