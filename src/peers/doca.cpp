// doca_perftest's command line.

#include <fmt/core.h>

#include "base/ranges.hpp"
#include "peers/client.hpp"
#include "peers/native_command.hpp"
#include "scenario/doca_words.hpp"
#include "settings/setting.hpp"

namespace fabricmark {
namespace {

/// A scenario file says in its own keys what these flags would.
const Strings point_to_point_flags{"-d", "-n", "--server_device", "--traffic_pattern", "-m", "-v"};

/// Each kind of GPU memory stands for our `registration`.
const Glossary memory_types{{"host", "host"},
                            {"cuda", "auto"},
                            {"cuda_auto_detect", "auto"},
                            {"cuda_dmabuf", "dmabuf"},
                            {"cuda_peermem", "peermem"},
                            {"cuda_data_direct", "data_direct"}};

/// Returns how many ranks each host has.
std::size_t place_doca_ends(const PeerArguments& given, const Client& client,
                            NativeCommand& command) {
  const auto pattern = given.value_or("--traffic_pattern", "o2o").as(doca_patterns);
  command.set("pattern", pattern);
  const GivenFlag device = device_or_first(given, "-d", client);
  command.set("devices", device);
  const auto devices = expand_names(device.text).size();
  const auto server = given.find("-n");
  if (!server && !given.has("--traffic_pattern")) {
    throw InputError(
        "there is no server to start; on the client alone, name the other host with -n HOST");
  }
  const auto hosts =
      server ? at_place(server->flag, [&] { return expand_names(server->text); }) : Strings{};
  if (hosts.size() == 1) {
    const Client::Port* served = port_at(hosts[0], client);
    command.set_link(
        client, device, {server->flag, hosts[0]},
        given.value_or("--server_device", served != nullptr
                                              ? port_name(client, served->device, served->number)
                                              : device.text));
    return is_client(hosts[0], client) ? 2 : devices;
  }
  if (const auto other = given.find("--server_device"))
    other->refuse("needs one server; name it with -n");
  if (hosts.size() > 2 && pattern.text == "one_to_one")
    server->refuse(fmt::format(
        "names {} hosts; name the server, or give a --traffic_pattern for them all", hosts.size()));
  if (server) command.set("hosts", *server);
  return devices;
}

void set_doca_messages(const PeerArguments& given, NativeCommand& command) {
  const auto op = given.value_or("-v", "write").as(doca_operations);
  command.set("op", op);
  const auto measure = given.value_or("-m", "bw").as(doca_measures(op.text));
  if (measure.text != "bandwidth") command.set("measure", measure);
  command.set_default("transport", "rc");
  command.set_default("size", doca_default_size(op.text));
  command.set_default("duration", "10s");
  // Over UC these two mean nothing.
  if (canonical_key(given.value_or("-c", "RC").text) != "rc") return;
  command.set_default("qp_timeout", perftest_qp_timeout);
  command.set_default("ece", "false");
}

/// Each of doca_perftest's processes has a core and queue pairs of its own.
void set_processes(const PeerArguments& given, NativeCommand& command) {
  const auto cores = given.find("-C");
  const auto listed =
      cores ? at_place(cores->flag, [&] { return cores_in(parse_cores(cores->text)).size(); }) : 1;
  const auto processes = given.value_or("-N", std::to_string(listed));
  const auto count = processes.number(1, find_setting("threads")->most);
  if (count > 1) command.set("threads", processes);
  if (count == 1 && !given.has("-q") && given.has("-f")) return;
  const auto each = given.value_or("-q", "1");
  command.set("qps",
              {each.flag, std::to_string(count * each.number(1, find_setting("qps")->most))});
}

/// Our two memories go by a flow's direction, and doca_perftest's by the host.
void check_client_only_initiates(const PeerArguments& given) {
  for (const char* flag : {"-b", "-f"}) given.refuse_together("--server_mem_type", flag);
  const auto pattern = given.value_or("--traffic_pattern", "o2o").as(doca_patterns).text;
  if (pattern != "one_to_one" && pattern != "one_to_many" && pattern != "bisection") {
    given.find("--server_mem_type")
        ->refuse(
            "can differ from -M only in o2o, o2m and b, where the client initiates; remove it, "
            "or end with -- --src-memory KIND --dst-memory KIND");
  }
}

void set_doca_memory(const PeerArguments& given, std::size_t ranks, NativeCommand& command) {
  const auto gpu = given.find("-G");
  const auto client = given.value_or("-M", gpu ? "cuda" : "host").as(memory_types);
  const auto server =
      given.has("--server_mem_type") ? given.find("--server_mem_type")->as(memory_types) : client;
  const auto kind = [](const GivenFlag& end) {
    return GivenFlag{end.flag, end.text == "host" ? "host" : "gpu"};
  };
  if (client.text == "host" && server.text == "host") {
    if (gpu) gpu->refuse("has no effect on host memory; give -M cuda, or remove it");
    if (given.has("-M")) command.set("memory", client);
    return;
  }
  if (client.text == server.text) {
    command.set("memory", kind(client));
  } else if (client.text == "host" || server.text == "host") {
    check_client_only_initiates(given);
    command.set("src_memory", kind(client));
    command.set("dst_memory", kind(server));
  } else {
    server.refuse("both ends register GPU memory in the same way here; give the type that -M has");
  }
  if (const GivenFlag& path = client.text == "host" ? server : client; path.text != "auto")
    command.set("registration", path);
  if (gpu)
    command.set("gpus",
                {gpu->flag, join(Strings(ranks, std::to_string(gpu->number(0, 1023))), ",")});
}

void complete_doca(const PeerArguments& given, const Client& client, NativeCommand& command) {
  if (const auto driver = given.find("-r")) driver->as({{"ibv", ""}});
  if (const auto type = given.find("-c"))
    command.set("transport", type->as({{"RC", "rc"}, {"UC", "uc"}}));
  std::size_t ranks = 1;
  if (const auto file = given.find("-f")) {
    for (const auto& flag : point_to_point_flags) given.refuse_together(flag, "-f");
    given.refuse_together("-G", "-f");
    command.set_scenario(file->text);
  } else {
    ranks = place_doca_ends(given, client, command);
    set_doca_messages(given, command);
  }
  set_processes(given, command);
  set_doca_memory(given, ranks, command);
}

}  // namespace

Peer doca_peer() {
  const std::string memories = "host|cuda|cuda_dmabuf|cuda_peermem|cuda_data_direct";
  return {
      .command = "doca",
      .summary = "Run a command line of doca_perftest, with no server to start",
      .words = {},
      .flags =
          {
              {"-d", "DEVICE", "", "The RDMA device of each end. Default: this host's first."},
              {"-n", "HOST", "",
               "The server, with this host as the client. Several hosts, as in node[1-4], are "
               "all that take part, and the first is the hub."},
              {"--server_device", "DEVICE", "", "The server's device, if it differs."},
              {"--traffic_pattern", "o2o|o2m|m2o|a2a|b|r", "",
               "Who sends to whom; without -n, among the hosts of the Slurm allocation. "
               "Default: o2o."},
              {"-f,--json", "FILE", "", "A scenario, in place of -d, -n, -m and -v."},
              {"-m", "bw|lat", "",
               "lat is a pingpong of writes or sends, and the latency of reads and atomics. "
               "Default: bw."},
              {"-v", "write|send|read|atomic_fa", "", "The operation. Default: write."},
              {"-s", "BYTES", "size", "Message size. Default: 65536, and 8 for an atomic."},
              {"-D", "SECONDS", "duration", "Length of the measured window. Default: 10."},
              {"-b", "", "bidirectional", "Send both ways."},
              {"-c", "RC|UC", "", "The transport. Default: RC."},
              {"-q", "N", "", "Queue pairs for each process."},
              {"-N", "N", "",
               "Processes, which become threads. Default: one for each core of -C, or 1."},
              {"-C", "CORES", "cores", "The cores of both ends, as in 5,7 or 5-9."},
              {"-M", memories, "", "Where the buffers are. Default: host, and cuda with -G."},
              {"--server_mem_type", memories, "", "The same for the server, if it differs."},
              {"-G", "N", "", "The GPU of both ends. Default: the nearest to the NIC."},
              {"-g", "N", "gid_index", "Default: the best GID that both ends have."},
              {"-S", "N", "service_level", "Service level."},
              {"--traffic_class", "N", "traffic_class", "The traffic class."},
              {"--use_ece", "", "ece", "Negotiate enhanced connection options."},
              {"-r", "ibv", "", "The driver; there is only libibverbs."},
              {"-H", "", "", "No effect: each queue pair's bytes are always stored.",
               "the result always has each queue pair's bytes; see `fabricmark show --csv paths`"},
              {"--launch_server", "MODE", "", "No effect: one command starts both ends.",
               "this command starts both ends; start no server"},
              {"--cuda_lib_path", "FOLDER", "", "No effect.",
               "only the driver's libcuda.so.1 is loaded, from LD_LIBRARY_PATH or the system"},
          },
      .unsupported =
          {
              {"--server_username", "set the user in ssh's configuration"},
              {"--server_cores",
               "-C holds for both ends, and without it each takes cores near its NIC"},
              {"--engine", "only the CPU posts requests"},
              {"--ph,--tph_core_id,--tph_mem", "there are no PCIe processing hints"},
          },
      .complete = complete_doca};
}

}  // namespace fabricmark
