#include "output/reproduction.hpp"

#include <fmt/core.h>

#include "model/gpu_work.hpp"
#include "model/operations.hpp"
#include "model/workload_settings.hpp"

namespace fabricmark {
namespace {

void add(Strings& words, const char* flag, std::int64_t value) {
  words.insert(words.end(), {flag, std::to_string(value)});
}

Strings perftest_line(const WorkloadSettings& settings, const Endpoint& own, bool initiates) {
  const bool timed = settings.measure != Measure::bandwidth;
  const char* verb = is_write(settings.op)    ? "write"
                     : is_send(settings.op)   ? "send"
                     : is_atomic(settings.op) ? "atomic"
                                              : "read";
  Strings words{fmt::format("ib_{}_{}", verb, timed ? "lat" : "bw"), "-d", own.rdma_device};
  if (own.port > 1) add(words, "-i", *own.port);
  if (own.link_layer == "RoCE" && own.gid_index)
    add(words, "-x", settings.gid_index.value_or(*own.gid_index));
  if (settings.transport != Transport::rc)
    words.insert(words.end(), {"-c", settings.transport == Transport::uc ? "UC" : "UD"});
  if (!is_atomic(settings.op)) add(words, "-s", settings.size);
  if (settings.mtu) add(words, "-m", *settings.mtu);
  if (settings.qps > 1 && !timed) add(words, "-q", *settings.qps);
  if (settings.service_level != 0) add(words, "-S", settings.service_level);
  if (const int traffic_class = traffic_class_of(settings, 0); traffic_class != 0)
    words.push_back(fmt::format("--tclass={}", traffic_class));
  if (memory_at(settings, initiates) == Memory::gpu)
    words.push_back("--use_cuda_bus_id=" + own.gpu);
  add(words, "-D", 10);
  words.emplace_back("-F");
  if (!timed) words.emplace_back("--report_gbits");
  return words;
}

Strings iperf_client_line(const WorkloadSettings& settings, const Endpoint& client,
                          const Endpoint& server) {
  Strings words{"iperf3", "-c", server.address, "-B", client.address};
  if (settings.transport == Transport::udp) {
    words.insert(words.end(), {"-u", "-b", "0"});
    add(words, "-l", settings.size);
  }
  if (settings.qps > 1) add(words, "-P", *settings.qps);
  if (const int traffic_class = traffic_class_of(settings, 0); traffic_class != 0)
    add(words, "-S", traffic_class);
  return words;
}

}  // namespace

std::string reproduction(const WorkloadSettings& asked, const Endpoint& from, const Endpoint& to,
                         PathKey key) {
  if (!asked.mix.empty()) return "";
  // A retest has one queue pair or socket, and so has a key.
  WorkloadSettings settings = asked;
  if (key.has_ports()) settings.qps = 1;
  const bool pulls = settings.op == Operation::read && !is_socket(settings.transport);
  const Endpoint& client = pulls ? to : from;
  const Endpoint& server = pulls ? from : to;
  Strings serving{"iperf3", "-s", "-1", "-B", server.address};
  Strings calling = iperf_client_line(settings, client, server);
  if (!is_socket(settings.transport)) {
    serving = perftest_line(settings, server, false);
    calling = perftest_line(settings, client, true);
    for (Strings* line : {&serving, &calling}) {
      if (key.has_ports())
        line->push_back(fmt::format("--flow_label={}", key.src_port - roce_port_base));
    }
    calling.push_back(server.host);
  } else if (key.has_ports()) {
    add(serving, "-p", key.dst_port);
    add(calling, "-p", key.dst_port);
    add(calling, "--cport", key.src_port);
  }
  return fmt::format("{}  # on {}\n{}  # on {}", shell_line(serving), server.host,
                     shell_line(calling), client.host);
}

}  // namespace fabricmark
