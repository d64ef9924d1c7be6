#include "scenario/scenario.hpp"

#include "fuzzing.hpp"
#include "patterns/flow_map.hpp"
#include "settings/settings_record.hpp"
#include "text/text_file.hpp"

void fabricmark::try_input(const std::string& text) {
  auto scenario = if_accepted([&] {
    return load_scenario({"s.json", plain_text("s.json", text), {}}, Transport::rc);
  });
  if (!scenario) return;
  auto& cases = scenario->cases;
  require(!cases.empty(), "a scenario has a case");
  cases.resize(std::min<std::size_t>(cases.size(), 4));

  // A result file holds these records, and `show` and `--resume` read them again.
  const auto run = settings_record(scenario->run);
  require(settings_record(read_settings_record(run).run) == run, "the run's settings come back");
  for (const Case& each : cases) {
    for (const Workload& workload : each.workloads) {
      const auto record = settings_record(each.window, workload.settings);
      const AllSettings again = read_settings_record(record);
      require(settings_record(again.window, again.workload) == record, "settings come back");
    }
  }

  std::vector<EndpointInfo> infos;
  for (const char* host : {"gpu01", "gpu02", "gpu03"})
    infos.insert(infos.end(), {{host, "mlx5_0", 0}, {host, "mlx5_1", 1}});
  if_accepted([&] {
    lay_out_cases(EndpointTable(infos), cases);
    return true;
  });
}
