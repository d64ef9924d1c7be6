// The command lines of ib_write_bw and its siblings.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/ranges.hpp"
#include "base/units.hpp"
#include "peers/native_command.hpp"
#include "scenario/doca_words.hpp"

namespace fabricmark {
namespace {

const std::string test_names =
    "write_bw|read_bw|send_bw|atomic_bw|write_lat|read_lat|send_lat|atomic_lat";

/// Which of perftest's programs is meant.
struct Test {
  std::string verb;
  bool times{};
};

Test read_test(const Strings& words) {
  const Strings names = split(test_names, '|');
  if (words.empty())
    throw InputError("perftest needs a test, as in: fabricmark perftest write_bw -d mlx5_0 node2");
  const auto name = words[0].substr(words[0].starts_with("ib_") ? 3 : 0);
  if (std::ranges::count(names, name) == 0)
    throw InputError(
        fmt::format("the test \"{}\" is not supported; {}", words[0], suggest(name, names)));
  if (words.size() < 2) {
    throw InputError(
        fmt::format("there is no server to start; on the client alone, name the other host, as in: "
                    "fabricmark perftest {} node2",
                    name));
  }
  return {name.substr(0, name.find('_')), name.ends_with("_lat")};
}

std::int64_t count_of(const PeerArguments& given, const std::string& flag,
                      const std::string& fallback, const std::string& setting) {
  return given.value_or(flag, fallback).number(1, find_setting(setting)->most);
}

/// perftest takes an index into the table of each end, and we take the value at the client's.
void set_partition(const Given& index, const std::string& device, int number, const Client& client,
                   NativeCommand& command) {
  const auto port = std::ranges::find_if(client.ports, [&](const Client::Port& each) {
    return each.device == device && each.number == number;
  });
  if (port == client.ports.end())
    index.refuse(fmt::format(
        "{} has no port {}:{} to look it up in; give the key itself, as in -- --pkey 0x8001",
        client.host, device, number));
  const auto at = static_cast<std::size_t>(index.number(0, 65535));
  if (at >= port->pkeys.size() || (port->pkeys[at] & 0x7fff) == 0)
    index.refuse(fmt::format("{}:{} has no P_Key at index {}; choose another", device, number, at));
  command.set("pkey", fmt::format("{:#06x}", port->pkeys[at]));
}

/// Returns how many ranks each host has.
std::size_t place_perftest_ends(const PeerArguments& given, const Client& client,
                                NativeCommand& command) {
  const Given server{"the server", given.words()[1]};
  const Given device = device_or_first(given, "-d", client);
  for (const Given& one : {server, device}) {
    if (at_place(one.flag, [&] { return expand_names(one.text); }).size() > 1)
      one.refuse(fmt::format("\"{}\" is several; name one, or use `fabricmark run`", one.text));
  }
  const auto port = static_cast<int>(given.value_or("-i", "1").number(1, 255));
  // Without a port, ours would be the first that is up.
  const bool has_several = std::ranges::any_of(client.ports, [&](const Client::Port& each) {
    return each.device == device.text && each.number > 1;
  });
  const Given nic{device.flag,
                  port > 1 || has_several ? fmt::format("{}:{}", device.text, port) : device.text};
  command.set_link(client.host, nic, server, nic);
  command.set("pattern", "one_to_one");
  const bool alone = is_client(server.text, client.host);
  if (given.has("--reversed")) command.set("from", "1");

  const auto index = given.find("--pkey_index");
  if (!given.has("-R")) {
    if (const auto tos = given.find("-T"))
      tos->refuse("holds only with -R; add that, or use --tclass");
    if (index) set_partition(*index, device.text, port, client, command);
    return alone ? 2 : 1;
  }
  command.set("connect", "rdma_cm");
  given.refuse_together("-T", "--tclass");
  if (const auto gid = given.find("-x"))
    command.drop("gid_index", *gid, "rdma_cm goes by the IP address");
  if (index) command.drop("pkey", *index, "rdma_cm goes by the IP address");
  return alone ? 2 : 1;
}

void set_perftest_messages(const PeerArguments& given, const Test& test, NativeCommand& command) {
  const auto transport = given.value_or("-c", "RC").as([](std::string_view word) {
    return look_up(word, {{"RC", "rc"}, {"UC", "uc"}, {"UD", "ud"}});
  });
  command.set("transport", transport);
  std::string op = test.verb;
  if (op == "atomic") {
    op = given.value_or("-A", "FETCH_AND_ADD")
             .as([](std::string_view word) {
               return look_up(word,
                              {{"FETCH_AND_ADD", "fetch_add"}, {"CMP_AND_SWAP", "compare_swap"}});
             })
             .text;
  } else if (const auto type = given.find("-A")) {
    type->refuse("is for atomic_bw and atomic_lat; remove it");
  }
  if (const auto immediate = given.find("--write_with_imm")) {
    if (op != "write") immediate->refuse("is for write_bw and write_lat; remove it");
    op = "write_imm";
  }
  command.set("op", op);
  if (test.times) command.set("measure", peer_latency_measure(op));

  given.refuse_together("-a", "-s");
  // A datagram is one packet.
  const bool datagrams = transport.text == "ud";
  if (const auto all = given.find("-a")) {
    if (test.verb == "atomic") all->refuse("an atomic has 8 bytes; remove it");
    command.set("size", "2.." + (datagrams ? given.value_or("-m", "4096").text : "8MiB"));
  } else if (datagrams && !test.times && !given.has("-s")) {
    command.set("size", given.value_or("-m", "1024"));
    if (!given.has("-m"))
      command.note("the size is 1024, where perftest would take the port's MTU; set it with -s");
  }
  command.set_default("size", test.verb == "atomic" ? "8" : test.times ? "2" : "65536");
}

void set_queues(const PeerArguments& given, const Test& test, NativeCommand& command) {
  if (given.has("-e")) command.set("completions", "event");
  if (test.times) {
    for (const auto* flag : {"-b", "-l", "-Q"}) {
      if (const auto found = given.find(flag))
        found->refuse("is for the bandwidth tests; remove it");
    }
    if (count_of(given, "-q", "1", "qps") > 1)
      given.find("-q")->refuse("is for the bandwidth tests; remove it");
    if (const auto depth = given.find("-t"))
      command.drop("depth", *depth, "one message is in flight at a time");
    return;
  }
  command.set_default("qps", "1");
  command.set_default("depth", "128");
  const auto depth = count_of(given, "-t", "128", "depth");
  if (const auto interval = given.find("-Q"); interval && interval->number(1, INT32_MAX) > depth) {
    command.set("signal_interval", std::to_string(depth));
    command.note(
        fmt::format("{} is lowered to the depth of {}, as perftest does", interval->flag, depth));
  }
}

void set_length(const PeerArguments& given, const Test& test, NativeCommand& command) {
  const auto duration = given.find("-D");
  const auto margin = given.find("-f");
  if (!duration) {
    if (margin) command.note(margin->flag + " has no effect without -D");
    // perftest counts for each queue pair, and we for each flow.
    const auto each =
        count_of(given, "-n", test.verb == "write" && !test.times ? "5000" : "1000", "iterations");
    command.set("iterations", {"-n", std::to_string(each * count_of(given, "-q", "1", "qps"))});
    return;
  }
  if (const auto count = given.find("-n"))
    command.note(count->flag + " has no effect beside " + duration->flag);
  if (!margin) return;
  const auto nanos = [](const Given& each) {
    return at_place(each.flag, [&] { return parse_duration(each.text); });
  };
  command.set("warmup", *margin);
  command.set("cooldown", *margin);
  const Nanos window = nanos(*duration) - 2 * nanos(*margin);
  if (window <= 0) margin->refuse("two margins leave nothing of " + duration->flag + "; lower it");
  command.set("duration", {duration->flag, format_duration(window)});
}

/// The NIC's limiter, which is perftest's default, holds for each queue pair, and its own for all.
void set_rate(const PeerArguments& given, NativeCommand& command) {
  const auto limit = given.find("--rate_limit");
  for (const auto* flag : {"--rate_units", "--rate_limit_type"}) {
    if (const auto found = given.find(flag); found && !limit)
      found->refuse("needs --rate_limit; add it");
  }
  if (!limit) return;
  double rate = 0;
  const char* end = limit->text.data() + limit->text.size();
  if (std::from_chars(limit->text.data(), end, rate).ptr != end || !(rate > 0))
    limit->refuse(
        fmt::format("\"{}\" is not a positive number; write it like 25 or 2.5", limit->text));
  const auto type = given.value_or("--rate_limit_type", "HW").as([](std::string_view word) {
    return look_up(word, {{"HW", "HW"}, {"SW", "SW"}});
  });
  if (type.text == "HW") {
    rate *= static_cast<double>(count_of(given, "-q", "1", "qps"));
    command.note(
        "the rate is kept by software, where perftest asks the NIC to limit each queue pair");
  }
  const auto unit = given.value_or("--rate_units", "g");
  if (unit.text != "M" && unit.text != "g" && unit.text != "p")
    unit.refuse("\"" + unit.text + "\" is no unit; choose from M, g, p");
  if (unit.text == "M") rate *= gigabits_per_second(mebibyte, 1);
  command.set("rate",
              {limit->flag, fmt::format("{:.12g}{}", rate, unit.text == "p" ? "ops" : "Gbps")});
}

void set_perftest_memory(const PeerArguments& given, std::size_t ranks, NativeCommand& command) {
  given.refuse_together("--numa_node", "--pin_cores");
  given.refuse_together("--numa_node", "--disable_numa");
  // The cores say where the buffers go.
  if (given.has("--disable_numa") && !given.has("--pin_cores")) command.set("numa", "off");
  if (given.has("--disable_pcie_relaxed")) command.set("relaxed_ordering", "false");
  given.refuse_together("--use_cuda", "--use_cuda_bus_id");
  auto gpu = given.find("--use_cuda");
  if (gpu) gpu->number(0, 1023);
  if (!gpu) gpu = given.find("--use_cuda_bus_id");
  const auto dmabuf = given.find("--use_cuda_dmabuf");
  if (dmabuf && !gpu) dmabuf->refuse("needs --use_cuda; add it");
  if (!gpu) return;
  command.set("memory", {gpu->flag, "gpu"});
  command.set("gpus", {gpu->flag, join(Strings(ranks, gpu->text), ",")});
  command.set("registration", dmabuf ? "dmabuf" : "peermem");
}

void complete_perftest(const PeerArguments& given, const Client& client, NativeCommand& command) {
  const Test test = read_test(given.words());
  const auto ranks = place_perftest_ends(given, client, command);
  set_perftest_messages(given, test, command);
  set_queues(given, test, command);
  set_length(given, test, command);
  set_rate(given, command);
  set_perftest_memory(given, ranks, command);
}

}  // namespace

Peer perftest_peer() {
  return {
      .command = "perftest",
      .summary = "Run a command line of ib_write_bw or a sibling, with no server to start",
      .words = {{"test", test_names, "", "The program, with or without its ib_."},
                {"server", "HOST", "", "The other end, with this host as the client."}},
      .flags =
          {
              {"-d,--ib-dev", "DEVICE", "",
               "The RDMA device of each end. Default: this host's first."},
              {"-i,--ib-port", "N", "", "Its port. Default: 1."},
              {"-x,--gid-index", "N", "gid_index", "Default: the best GID that both ends have."},
              {"-m,--mtu", "256|512|1024|2048|4096", "mtu",
               "Path MTU. Default: the smaller port's."},
              {"-c,--connection", "RC|UC|UD", "", "The transport. Default: RC."},
              {"-s,--size", "BYTES", "size", "Default: 65536, 2 for latency, and 8 for an atomic."},
              {"-a,--all", "", "", "All sizes from 2 bytes to 8 MiB."},
              {"-n,--iters", "N", "",
               "Operations for each queue pair. Default: 5000 for write_bw, else 1000."},
              {"-D,--duration", "SECONDS", "duration",
               "Length of the measured window, in place of -n."},
              {"-f,--margin", "SECONDS", "",
               "Spend this much at each end of -D on warming up and cooling down."},
              {"-b,--bidirectional", "", "bidirectional", "Send both ways."},
              {"--reversed", "", "", "The server initiates."},
              {"-q,--qp", "N", "qps", "Queue pairs. Default: 1."},
              {"-t,--tx-depth", "N", "depth", "Operations in flight on each. Default: 128."},
              {"-r,--rx-depth", "N", "receive_depth", "Receives posted."},
              {"-l,--post_list", "N", "batch",
               "The most operations in one post. Default: up to 64."},
              {"-Q,--cq-mod", "N", "signal_interval",
               "One operation in this many asks for a completion."},
              {"-I,--inline_size", "BYTES", "inline",
               "The largest message that travels inside its request."},
              {"-o,--outs", "N", "outstanding_reads", "Reads and atomics on the wire."},
              {"-A,--atomic_type", "FETCH_AND_ADD|CMP_AND_SWAP", "", "Default: FETCH_AND_ADD."},
              {"--write_with_imm", "", "", "Write with an immediate."},
              {"-e,--events", "", "", "Sleep until a completion, and do not poll."},
              {"-u,--qp-timeout", "N", "qp_timeout", "The timeout is 4.096 us * 2^N. Default: 18."},
              {"--retry_count", "N", "retries", "How often the NIC resends."},
              {"-S,--sl", "N", "service_level", "Service level."},
              {"-R,--rdma_cm", "", "", "Connect with rdma_cm."},
              {"-T,--tos", "N", "traffic_class", "The traffic class, with -R."},
              {"--tclass", "N", "traffic_class", "The traffic class."},
              {"--flow_label", "N", "flow_label", "The flow label of every queue pair."},
              {"--pkey_index", "N", "",
               "The P_Key at this index on this host; the server finds it by value."},
              {"--use-srq", "", "srq", "Use a shared receive queue."},
              {"--mr_per_qp", "", "region_per_qp", "Register a region for each queue pair."},
              {"--rate_limit", "RATE", "", "Pace each queue pair, or with SW all together."},
              {"--rate_units", "M|g|p", "", "MiB/s, Gb/s or messages a second. Default: g."},
              {"--rate_limit_type", "HW|SW", "", "Either is kept by software. Default: HW."},
              {"--use_hugepages", "", "huge_pages",
               "Take the buffers from the reserved huge pages."},
              {"--use_cuda", "N", "",
               "Use this GPU's memory at both ends, through nvidia-peermem."},
              {"--use_cuda_bus_id", "ADDRESS", "", "The same by PCI address."},
              {"--use_cuda_dmabuf", "", "", "Register it through dma-buf."},
              {"--disable_pcie_relaxed", "", "", "Do not ask for PCIe relaxed ordering."},
              {"--data_validation", "", "validate", "Check every byte."},
              {"--numa_node", "N", "numa", "The NUMA node of both ends. Default: the NIC's."},
              {"--pin_cores", "CORES", "cores", "The cores of both ends."},
              {"--disable_numa", "", "", "Leave the placement to the kernel."},
              {"--report_gbits", "", "", "No effect: rates are always in Gb/s."},
              {"--report-both", "", "", "No effect: each direction is always reported."},
              {"--cpu_util", "", "", "No effect: CPU use is always reported."},
              {"-F,--CPU-freq", "", "", "No effect: times do not depend on the CPU's frequency."},
              {"-N,--noPeak", "", "", "No effect: no peak is reported."},
              {"-p,--port", "N", "", "No effect: there is no server that listens."},
          },
      .lacks =
          {
              {"--out_json,--out_json_file,--output", "for JSON, end the command with -- --json"},
              {"--run_infinitely", "give -D, or end the command with -- --soak 24h"},
              {"-w,--limit_bw", "end the command with -- --min-gbps N"},
              {"-W,--report-counters", "every counter that moved is reported; remove it"},
              {"-O,--dualport", "use `fabricmark run --devices mlx5_0:1,mlx5_0:2`"},
              {"-H,--report-histogram,-U,--report-unsorted",
               "see `fabricmark show --csv histograms`"},
              {"-z,--com_rdma_cm", "addresses always travel over MPI; remove it"},
              {"--perform_warm_up", "a run with -D always warms up"},
              {"--burst_size", "end the command with -- --burst-on TIME --burst-off TIME"},
          },
      .complete = complete_perftest};
}

}  // namespace fabricmark
