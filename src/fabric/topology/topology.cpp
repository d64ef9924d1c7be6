#include "fabric/topology/topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <set>

#include "base/containers.hpp"
#include "base/error.hpp"
#include "base/ranges.hpp"
#include "fabric/infiniband/dump_files.hpp"
#include "fabric/topology/formats.hpp"
#include "model/scenario.hpp"
#include "text/text_file.hpp"

namespace fabricmark {
namespace {

/// The forwarding tables of 4,096 adapters take 130 MB.
constexpr std::int64_t largest_topology_file = 512 * mebibyte;
constexpr std::size_t most_topology_files = 100'000;

/// Knows "$ ls", "[root@head ~]# ls" and "admin@head:~$ ls".
bool is_prompt_line(std::string_view line) {
  const auto end = line.find_first_of("$#,;|\"\t=");
  if (end == std::string_view::npos || (line[end] != '$' && line[end] != '#')) return false;
  if (end + 1 < line.size() && line[end + 1] != ' ') return false;
  return line.starts_with('$') || line.find('@') < end;
}

std::string without_prompt_lines(const std::string& text) {
  Strings lines = split_lines(text);
  for (auto& line : lines) {
    if (is_prompt_line(line)) line.clear();
  }
  return join(lines, "\n") + '\n';
}

std::optional<Wiring> read_wiring(const TopologyFile& file, const RunHosts& run) {
  const auto& path = file.path;
  const auto text = without_prompt_lines(file.text);
  if (auto wiring = read_graphviz_plan(path, text)) return wiring;
  if (auto wiring = read_lldp_neighbours(path, text)) return wiring;
  const auto table = with_rows_on_one_line(text);
  const auto lines = lines_of(path, table);
  if (is_slurm_yaml(lines)) return read_slurm_yaml(path, text, run);
  if (!file.is_in_folder) refuse_other_formats(path, lines);
  if (auto wiring = read_cable_table(path, table)) return wiring;
  if (auto wiring = read_slurm_topology(path, lines)) return wiring;
  return read_nic_table(lines, file.is_in_folder);
}

/// Gives the host of a dump the domain that other lines know it by.
void complete_dump_names(Wiring& wiring, const std::string& source) {
  const auto is_complete = [](const ListedCable& it) {
    return it.one.name_source == NameSource::content;
  };
  if (std::ranges::all_of(wiring.cables, is_complete)) return;
  HostNames names;
  for (const ListedCable& cable : wiring.cables) {
    names.add(cable.other.name);
    if (is_complete(cable)) names.add(cable.one.name);
  }
  std::set<std::string> guessed;
  for (ListedCable& cable : wiring.cables) {
    if (!is_complete(cable)) cable.one.name = names.own_name(cable.one.name);
    if (cable.one.name_source == NameSource::file) guessed.insert(cable.one.name);
  }
  if (guessed.empty()) return;
  wiring.notes.push_back(
      fmt::format("{}: lldpctl does not name its own host, so the file's name is taken for it: {}",
                  source, some_names({guessed.begin(), guessed.end()})));
}

/// A dump lists every NIC on its `switches`, so Slurm's hosts there would count twice.
void drop_whole_hosts(Wiring& wiring, const Strings& switches) {
  const std::set<std::string> dumped(switches.begin(), switches.end());
  std::erase_if(wiring.cables, [&](const ListedCable& cable) {
    return cable.file >= 0 && cable.one.is_host() && cable.one.port.empty() &&
           cable.other.port.empty() && dumped.contains(cable.other.name);
  });
}

/// Gathers files one at a time, so that only one is in memory.
class TopologyGatherer {
 public:
  /// Notes about all the files begin with `source`.
  TopologyGatherer(RunHosts run, std::string source)
      : run_(std::move(run)), source_(std::move(source)) {
    for (const RunNic& nic : run_.nics) run_.names.add(nic.host);
    for (const auto& host : run_.idle) {
      if (run_.names.find(host).empty()) run_.names.add(host);
    }
  }

  void add(const TopologyFile& file) {
    if (dumps_.add(file.path, file.text)) {
      if (first_dump_.empty()) first_dump_ = file.path;
      return;
    }
    auto wiring = read_wiring(file, run_);
    if (!wiring) return passed_over_.push_back(file.path);
    wiring_.append(std::move(*wiring));
    if (std::ssize(wiring_.cables) > most_names) {
      throw InputError(
          fmt::format("{}: brings the cables to more than {}; give a part of the fabric", file.path,
                      most_names));
    }
  }

  TopologyReading finish() {
    TopologyReading reading{dumps_.finish(), dumps_.notes()};
    if (!wiring_.cables.empty() || !wiring_.switches.empty())
      reading.map = joined_with(reading.map);
    std::ranges::move(wiring_.notes, std::back_inserter(reading.notes));
    if (!passed_over_.empty()) {
      reading.notes.push_back(fmt::format("{}: passed over {} of no known format, such as {}",
                                          source_, counted(std::ssize(passed_over_), "file"),
                                          passed_over_[0]));
    }
    if (reading.map.is_empty()) {
      throw InputError(reading.notes.empty()
                           ? source_ +
                                 ": names no host or switch; write lines such as "
                                 "gpu01,mlx5_0,leaf1,17 or SwitchName=leaf1 Nodes=gpu[01-16]"
                           : source_ + ": has no cable to a switch. " + reading.notes.back());
    }
    reading.rows = match_nics(reading.map, run_.nics, run_.names);
    return reading;
  }

 private:
  /// The subnets come first, so that a line of another file is what contradicts them.
  FabricMap joined_with(const FabricMap& subnets) {
    Wiring all = wiring_of(subnets, first_dump_);
    for (ListedCable& cable : all.cables) cable.file = -1;
    std::ranges::move(wiring_.cables, std::back_inserter(all.cables));
    std::ranges::move(wiring_.switches, std::back_inserter(all.switches));
    complete_dump_names(all, source_);
    decide_kinds(all, run_, source_);
    keep_fabric_cables(all, run_, source_);
    name_switches(all, source_);
    StringMap new_names;
    for (std::size_t at = 0; at < subnets.switches.size(); ++at)
      new_names[subnets.switches[at].name] = all.switches[at].name;
    if (run_.nics.empty()) drop_whole_hosts(all, values_of(new_names));
    FabricMap map = map_of(all, run_);
    for (const ForwardingRecord& entry : subnets.forwarding)
      map.forwarding.emplace_back(entry).switch_name = new_names[entry.switch_name];
    std::ranges::move(all.notes, std::back_inserter(wiring_.notes));
    return map;
  }

  RunHosts run_;
  std::string source_;
  InfinibandDumps dumps_;
  std::string first_dump_;
  Wiring wiring_;
  Strings passed_over_;
};

std::string name_of_files(const Strings& paths) {
  if (paths.size() <= 1) return join(paths);
  return fmt::format("{} and {}", paths[0], counted(std::ssize(paths) - 1, "other file"));
}

/// Hidden files and folders are left out.
Strings files_below(const std::string& folder) {
  Strings paths;
  try {
    for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file()) {
        paths.push_back(entry->path().string());
      }
      if (paths.size() > most_topology_files) {
        throw InputError(fmt::format("{}: has more than {} files; give the topology's own folder",
                                     folder, most_topology_files));
      }
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError(fmt::format("{}: cannot read all of the folder: {}; check its permissions",
                                 folder, error.code().message()));
  }
  if (paths.empty()) throw InputError(folder + ": has no files; check the path");
  std::ranges::sort(paths, natural_less);
  return paths;
}

/// `place` is where the paths were given, if that is to be named when one cannot be read.
TopologyReading gather_files(const Strings& paths, const RunHosts& run, const std::string& place) {
  const auto in_place = [&](const auto& step) {
    return place.empty() ? step() : at_place(place, step);
  };
  TopologyGatherer gatherer(run, name_of_files(paths));
  for (const auto& given : paths) {
    std::error_code ignored;
    const bool is_folder = std::filesystem::is_directory(given, ignored);
    for (const auto& path :
         is_folder ? in_place([&] { return files_below(given); }) : Strings{given}) {
      gatherer.add(
          {path, in_place([&] { return read_text_file(path, "topology", largest_topology_file); }),
           is_folder});
    }
  }
  return gatherer.finish();
}

}  // namespace

TopologyReading parse_topology(const std::vector<TopologyFile>& files, const RunHosts& run) {
  Strings paths;
  paths.reserve(files.size());
  for (const TopologyFile& file : files) paths.push_back(file.path);
  TopologyGatherer gatherer(run, name_of_files(paths));
  for (const TopologyFile& file : files) gatherer.add(file);
  return gatherer.finish();
}

TopologyReading read_topology_files(const Strings& paths, const RunHosts& run) {
  return gather_files(paths, run, "");
}

TopologyReading read_run_topology(const Scenario& scenario, const std::vector<RunNic>& nics,
                                  const HostNames& names) {
  const RunSettings& settings = scenario.run;
  if (settings.topology.empty()) return {.rows = NicRows(nics.size())};
  const auto place = scenario.origins.of("topology");
  RunHosts run{nics, settings.exclude, names};
  for (const auto& [part, cause] : settings.absent)
    run.idle.push_back(part.substr(0, part.find(':')));
  TopologyReading reading = gather_files({settings.topology}, run, place);
  const auto first = std::ranges::find(reading.rows, std::optional<std::size_t>());
  if (first == reading.rows.end()) return reading;
  const RunNic& example = nics[first - reading.rows.begin()];
  const auto unknown = std::ranges::count(reading.rows, std::optional<std::size_t>());
  // `plan` has only the names of the NICs.
  reading.awaits_ids =
      std::ranges::any_of(reading.map.nics, [](auto& nic) { return !nic.id.empty(); }) &&
      std::ranges::all_of(nics,
                          [](auto& nic) { return (nic.guid + nic.mac + nic.address).empty(); });
  if (unknown == std::ssize(nics) && !reading.awaits_ids) {
    const auto& listed = reading.map.nics;
    const auto own =
        listed.empty()
            ? "it has only switches"
            : "it has " +
                  CableEnd{listed[0].host.empty() ? listed[0].id : listed[0].host, listed[0].device}
                      .text();
    throw InputError(
        fmt::format("{}: {} has none of the run's NICs, such as {}:{}; {}; name hosts and devices "
                    "as the run does",
                    place, settings.topology, example.host, example.device, own));
  }
  reading.notes.push_back(fmt::format(
      "{} has no switch for {}, such as {}:{}{}", settings.topology, counted(unknown, "NIC"),
      example.host, example.device,
      reading.awaits_ids ? "; a run will also look for them by GUID and MAC address" : ""));
  return reading;
}

}  // namespace fabricmark
