#pragma once

// What a run was asked to do. Each record is a table of the result file.

#include <string>
#include <vector>

#include "model/choices.hpp"
#include "model/evidence.hpp"
#include "model/gpu.hpp"
#include "model/job_records.hpp"
#include "model/latency.hpp"
#include "model/retest_basis.hpp"
#include "model/stored_plan.hpp"
#include "model/verdicts.hpp"

namespace fabricmark {

inline constexpr std::int64_t format_version = 4;

/// How the run was begun. Its one row is repeated as attributes of the file's root.
struct RunInfo {
  std::string version;
  std::string build;
  std::string command_line;
  std::string scenario;
  std::string started_utc;
  std::string launcher;
  std::string settings;
  std::string job_id;
  std::string node_list;

  static constexpr const char* table = "info";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = RunInfo;
    return std::tuple{
        column("version", &R::version, "", "of fabricmark"),
        column("build", &R::build, "", "commit, compiler and build type"),
        column("command_line", &R::command_line, "", "rank 0's"),
        column("scenario", &R::scenario, "", "the scenario file's text; empty without one"),
        column("started_utc", &R::started_utc, "", "ISO 8601"),
        column("launcher", &R::launcher, "", "the MPI library, and the network that it was given"),
        column("settings", &R::settings, "",
               "JSON: the run's settings, with description and labels"),
        column("job_id", &R::job_id, "", "the Slurm job that began the run; empty without one"),
        column("node_list", &R::node_list, "", "that job's nodes, in Slurm's range syntax"),
    };
  }
};

/// A warning about the run as a whole.
struct Note {
  std::string text;

  static constexpr const char* table = "notes";
  static constexpr auto columns() {
    return std::tuple{column("text", &Note::text, "", "a warning about the run as a whole")};
  }
};

/// The run's first launch, and each that resumed it.
struct LaunchRecord {
  std::int32_t first_window{};
  std::string started_utc;
  std::string job_id;
  std::string node_list;
  std::string hosts;
  std::string command_line;
  std::string build;

  static constexpr const char* table = "launches";
  static constexpr int since = 3;
  static constexpr auto columns() {
    using R = LaunchRecord;
    return std::tuple{
        column("first_window", &R::first_window, "", "the row of `windows` at which it went on"),
        column("started_utc", &R::started_utc, "", "ISO 8601"),
        column("job_id", &R::job_id, "", "the Slurm job; empty without one"),
        column("node_list", &R::node_list, "", "that job's nodes"),
        column("hosts", &R::hosts, "", "the hosts that had ranks"),
        column("command_line", &R::command_line, "", "rank 0's"),
        column("build", &R::build, "", "fabricmark's version and build"),
    };
  }
};

/// One planned case, which is one point of a test's sweep.
struct CaseRecord {
  std::int32_t case_id{};
  std::string test;
  std::string name;
  std::int32_t planned_windows{};
  std::int32_t rounds = 1;
  std::optional<std::int64_t> iterations{};
  std::optional<std::int32_t> comparison{};
  std::optional<std::int32_t> baseline{};
  bool has_only_jobs{};

  bool is_open_ended() const { return iterations || has_only_jobs; }

  static constexpr const char* table = "cases";
  static constexpr auto columns() {
    using R = CaseRecord;
    return std::tuple{
        column("case", &R::case_id, "", "the row number; every planned case has a row"),
        column("test", &R::test, "", "name of its test"),
        column("name", &R::name, "", "the test's name and the swept values"),
        column("planned_windows", &R::planned_windows, "", "windows that it is to have"),
        column("rounds", &R::rounds, "", "windows in each repeat").since(2),
        column("iterations", &R::iterations, "", "per flow; null if it goes by duration").since(2),
        column("comparison", &R::comparison, "",
               "the first of the cases that differ only in placement, whose windows take turns")
            .since(2),
        column("baseline", &R::baseline, "", "the case in which its victims ran alone").since(3),
        column("has_only_jobs", &R::has_only_jobs, "",
               "every workload is a job, so each window lasts until the last transfer ends")
            .since(4),
    };
  }
};

/// The value that one swept setting has in one case.
struct SweptRecord {
  std::int32_t case_id{};
  std::string key;
  std::string value;

  static constexpr const char* table = "swept";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = SweptRecord;
    return std::tuple{
        column("case", &R::case_id, "", "the row of `cases`"),
        column("key", &R::key, "", "a setting in the case's name, as KEY or WORKLOAD.KEY"),
        column("value", &R::value, "", "its value, as in that name")};
  }
};

/// One workload of a case, with its settings as they were resolved.
struct WorkloadRecord {
  std::int32_t case_id{};
  std::int32_t workload{};
  std::string name;
  std::string pattern;
  Transport transport{};
  Operation op{};
  std::optional<std::int64_t> size;
  Rails rails{};
  bool bidirectional{};
  std::string settings;
  Measure measure{};
  std::string load;
  Memory src_memory{};
  Memory dst_memory{};

  static constexpr const char* table = "workloads";
  static constexpr auto columns() {
    using R = WorkloadRecord;
    return std::tuple{
        case_column<R>(),
        workload_column<R>(),
        column("name", &R::name, "", "its name"),
        column("pattern", &R::pattern, "", "who sends to whom"),
        column("transport", &R::transport, "", "as resolved; never auto"),
        column("op", &R::op, "", "the operation"),
        column("size", &R::size, "B", "message size; null for a mix"),
        column("rails", &R::rails, "", "as resolved; never auto"),
        column("bidirectional", &R::bidirectional, "", "reverse flows were added"),
        column("settings", &R::settings, "",
               "JSON: every setting that applies, in bytes and seconds"),
        column("measure", &R::measure, "", "what it measures").since(2),
        column("load", &R::load, "",
               "its rate, bursts and the like, in words; empty for a plain closed loop")
            .since(2),
        column("src_memory", &R::src_memory, "", "the initiators' buffers; never auto").since(3),
        column("dst_memory", &R::dst_memory, "", "the targets'").since(3),
    };
  }
};

/// All that is known before the first window.
struct RunHeader {
  std::int64_t format = format_version;
  RunInfo info;
  std::vector<Endpoint> endpoints;
  std::vector<Note> notes;
  std::vector<LaunchRecord> launches;
  std::vector<CaseRecord> cases;
  std::vector<SweptRecord> swept;
  std::vector<WorkloadRecord> workloads;
  std::vector<EnvironmentRecord> environment;
  std::vector<CounterName> counter_names;
  std::vector<CheckRecord> checks;
  FabricMap fabric;
  StoredPlan plan{};
  RetestBasis retest{};
  std::vector<JobFile> job_files{};

  /// Calls `visit` with each member that is a whole table.
  static void for_each_table(auto& self, auto&& visit) {
    std::apply(
        [&](auto&... rows) { (visit(rows), ...); },
        std::tie(self.endpoints, self.notes, self.launches, self.cases, self.swept, self.workloads,
                 self.environment, self.counter_names, self.checks, self.fabric.switches,
                 self.fabric.nics, self.fabric.cables, self.fabric.forwarding, self.plan.switches,
                 self.plan.nics, self.plan.cables, self.retest.runs, self.retest.hosts,
                 self.retest.rates, self.job_files));
  }
};

}  // namespace fabricmark
