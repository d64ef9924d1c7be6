#include "base/units.hpp"
#include "patterns/pattern.hpp"
#include "scenario/field.hpp"

namespace fabricmark {
namespace {

using Run = RunSettings;
using Window = WindowSettings;
using Load = WorkloadSettings;

constexpr Nanos hour = 3600 * second;

Strings pattern_names() {
  Strings names;
  for (const auto* kind : pattern_kinds()) names.emplace_back(kind->name);
  return names;
}

std::vector<Setting> run_settings() {
  return {
      {.name = "hosts",
       .field = field<&Run::hosts>(),
       .kind = Kind::names,
       .help = "The hosts, such as gpu[01-16], in the order that patterns follow. The launcher "
               "must have put ranks on exactly these. Default: wherever it put them."},
      {.name = "devices",
       .field = field<&Run::devices>(),
       .kind = Kind::names,
       .letter = 'd',
       .help = "RDMA devices (mlx5_0, or mlx5_0:2 for a port) or interfaces. A host's ranks take "
               "them in order, and a name's position is its rail. Default: the active RDMA ports."},
      {.name = "output",
       .field = field<&Run::output>(),
       .kind = Kind::text,
       .letter = 'o',
       .help = "The result file, written by rank 0. Default: fabricmark-DATE-TIME.h5."},
      {.name = "force",
       .field = field<&Run::force>(),
       .kind = Kind::flag,
       .fallback = "false",
       .help = "Overwrite the result file if it exists."},
      {.name = "description",
       .field = field<&Run::description>(),
       .kind = Kind::text,
       .help = "Free text, stored with the run."},
      {.name = "labels",
       .field = field<&Run::labels>(),
       .kind = Kind::mapping,
       .help = "Names and values, stored with the run."},
      {.name = "env",
       .field = field<&Run::env>(),
       .kind = Kind::mapping,
       .help = "Environment variables, set on every rank before it opens a NIC."},
      {.name = "progress",
       .field = field<&Run::progress>(),
       .kind = Kind::choice,
       .fallback = "auto",
       .choices = all_names<ProgressStyle>(),
       .help =
           "How progress shows on standard error; auto is a bar on a terminal and lines in a log."},
      {.name = "rank_timeout",
       .field = field<&Run::rank_timeout>(),
       .kind = Kind::duration,
       .fallback = "60s",
       .least = 2 * second,
       .most = hour,
       .help = "A rank that is silent for this long is named, and the run ends."},
  };
}

std::vector<Setting> pattern_settings() {
  return {
      {.name = "pattern",
       .field = field<&Load::pattern>(),
       .kind = Kind::choice,
       .fallback = "ring",
       .choices = pattern_names(),
       .letter = 'p',
       .help = "Who sends to whom."},
      {.name = "bidirectional",
       .field = field<&Load::bidirectional>(),
       .kind = Kind::flag,
       .fallback = "false",
       .letter = 'b',
       .help = "Add each missing reverse flow."},
      {.name = "rails",
       .field = field<&Load::rails>(),
       .kind = Kind::choice,
       .fallback = "auto",
       .choices = all_names<Rails>(),
       .help = "Whether flows may cross rails; auto is all for all_to_all, many_to_one and "
               "one_to_many, and same for the rest."},
      {.name = "root",
       .field = field<&Load::root>(),
       .kind = Kind::endpoint,
       .needs = Needs::root,
       .help = "The hub of many_to_one and one_to_many, as HOST:DEVICE or a rank. Default: rank 0, "
               "or with from and to the lowest rank that they leave for it."},
      {.name = "from",
       .field = field<&Load::from>(),
       .kind = Kind::endpoints,
       .help = "The endpoints that may initiate, such as gpu[01-04], gpu08:mlx5_0, *:mlx5_0 or "
               "ranks 0-7. Default: all."},
      {.name = "to",
       .field = field<&Load::to>(),
       .kind = Kind::endpoints,
       .help = "The endpoints that may be targets. Default: all."},
      {.name = "senders",
       .field = field<&Load::senders>(),
       .kind = Kind::count,
       .fallback = "auto",
       .least = 1,
       .most = 1'000'000,
       .needs = Needs::senders,
       .help = "How many endpoints send in many_to_one, spread over the hosts and starting on the "
               "root's rail; auto is all."},
  };
}

std::vector<Setting> traffic_settings() {
  return {
      {.name = "transport",
       .field = field<&Load::transport>(),
       .kind = Kind::choice,
       .fallback = "auto",
       .choices = all_names<Transport>(),
       .help = "auto is rc, or tcp when no host has an RDMA device."},
      {.name = "op",
       .field = field<&Load::op>(),
       .kind = Kind::choice,
       .fallback = "write",
       .choices = all_names<Operation>(),
       .aliases = {"operation"},
       .help = "The operation. Over TCP, write and send both stream from the initiator, and read "
               "towards it."},
      {.name = "qps",
       .field = field<&Load::qps>(),
       .kind = Kind::count,
       .fallback = "auto",
       .least = 1,
       .most = 65536,
       .letter = 'q',
       .help = "Queue pairs or TCP streams per flow; auto is 1, or one per 200 Gb/s for RC reads "
               "in a sparse pattern."},
      {.name = "threads",
       .field = field<&Load::threads>(),
       .kind = Kind::count,
       .fallback = "1",
       .least = 1,
       .most = 256,
       .help = "Workers that share a rank's sending queue pairs; as many again share those that "
               "receive."},
      {.name = "depth",
       .field = field<&Load::depth>(),
       .kind = Kind::count,
       .fallback = "auto",
       .least = 1,
       .most = 1 << 20,
       .needs = Needs::verbs,
       .help = "Operations in flight per queue pair; auto keeps about 100 us of the link in flight "
               "per endpoint."},
      {.name = "batch",
       .field = field<&Load::batch>(),
       .kind = Kind::count,
       .fallback = "auto",
       .least = 1,
       .most = 4096,
       .help = "The most operations in one post or one socket call; auto is up to 64."},
      {.name = "size",
       .field = field<&Load::size>(),
       .kind = Kind::bytes,
       .fallback = "64KiB",
       .least = 1,
       .most = 2 * gibibyte,
       .letter = 's',
       .help = "Message size."},
  };
}

std::vector<Setting> verbs_settings() {
  std::vector<Setting> settings{
      {.name = "inline",
       .field = field<&Load::inline_size>(),
       .kind = Kind::bytes,
       .fallback = "auto",
       .most = 4096,
       .help = "Writes and sends up to this size travel inside the request; auto is 128B where the "
               "NIC can."},
      {.name = "relaxed_ordering",
       .field = field<&Load::relaxed_ordering>(),
       .kind = Kind::flag,
       .fallback = "true",
       .help = "Ask for PCIe relaxed ordering on the buffers."},
      {.name = "mtu",
       .field = field<&Load::mtu>(),
       .kind = Kind::bytes,
       .fallback = "auto",
       .least = 256,
       .most = 4096,
       .choices = {"256", "512", "1024", "2048", "4096"},
       .help = "Path MTU; auto is the smaller active MTU of a flow's ends."},
      {.name = "gid_index",
       .field = field<&Load::gid_index>(),
       .kind = Kind::count,
       .fallback = "auto",
       .most = 255,
       .help = "auto takes the best kind that both ends have: RoCE v2 over IPv4, then global IPv6, "
               "then link-local, then v1."},
      {.name = "gid_subnet",
       .field = field<&Load::gid_subnet>(),
       .kind = Kind::subnet,
       .help = "Use only GIDs in this subnet, such as 192.0.2.0/24."},
      {.name = "pkey",
       .field = field<&Load::pkey>(),
       .kind = Kind::count,
       .fallback = "auto",
       .least = 1,
       .most = 0xffff,
       .help =
           "The partition, by value, such as 0x8001; auto is the port's first full membership."},
      {.name = "service_level",
       .field = field<&Load::service_level>(),
       .kind = Kind::count,
       .fallback = "0",
       .most = 15,
       .aliases = {"sl"},
       .help = "Service level."},
      {.name = "traffic_class",
       .field = field<&Load::traffic_class>(),
       .kind = Kind::count,
       .fallback = "auto",
       .most = 255,
       .aliases = {"tclass"},
       .help =
           "The whole byte, DSCP * 4 + ECN; auto is the device-wide class if one is set, else 0."},
      {.name = "qp_timeout",
       .field = field<&Load::qp_timeout>(),
       .kind = Kind::count,
       .fallback = "18",
       .most = 31,
       .help = "The NIC waits 4.096 us * 2^qp_timeout for an acknowledgement; 0 is for ever. Keep "
               "it above the queueing delay."},
  };
  for (auto& setting : settings) setting.needs = Needs::verbs;
  return settings;
}

std::vector<Setting> window_settings() {
  return {
      {.name = "duration",
       .field = field<&Window::duration>(),
       .kind = Kind::duration,
       .fallback = "10s",
       .least = millisecond,
       .most = hour * 24 * 60,
       .letter = 'D',
       .help = "Length of the measured window."},
      {.name = "warmup",
       .field = field<&Window::warmup>(),
       .kind = Kind::duration,
       .fallback = "1s",
       .most = hour,
       .help = "How long traffic runs before the window."},
      {.name = "cooldown",
       .field = field<&Window::cooldown>(),
       .kind = Kind::duration,
       .fallback = "100ms",
       .most = hour,
       .help = "How long traffic runs after the window."},
      {.name = "interval",
       .field = field<&Window::interval>(),
       .kind = Kind::duration,
       .fallback = "100ms",
       .least = millisecond,
       .most = hour,
       .help = "Step of the time series."},
      {.name = "repeat",
       .field = field<&Window::repeat>(),
       .kind = Kind::count,
       .fallback = "1",
       .least = 1,
       .most = 100'000,
       .help = "Windows per case, each on new connections."},
      {.name = "flow_timeout",
       .field = field<&Window::flow_timeout>(),
       .kind = Kind::duration,
       .fallback = "10s",
       .least = 100 * millisecond,
       .most = hour,
       .help = "A flow that cannot connect, or makes no progress, for this long has failed."},
      {.name = "flow_samples",
       .field = field<&Window::flow_samples>(),
       .kind = Kind::count,
       .fallback = "20000",
       .most = 1'000'000,
       .help = "A workload keeps a time series per flow if that takes at most this many samples a "
               "second. Each endpoint that can count arrivals always keeps one."},
  };
}

}  // namespace

std::span<const Setting> settings_table() {
  static const auto table = [] {
    std::vector<Setting> all;
    for (const auto& group : {run_settings(), pattern_settings(), traffic_settings(),
                              verbs_settings(), window_settings()}) {
      all.insert(all.end(), group.begin(), group.end());
    }
    return all;
  }();
  return table;
}

}  // namespace fabricmark
