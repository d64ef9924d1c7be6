#include "settings/field.hpp"

namespace fabricmark {

std::vector<Setting> link_settings() {
  return {
      {.name = "link_rate",
       .field = field<&RunSettings::link_rate>(),
       .kind = Kind::link_rate,
       .is_expectation = true,
       .help = "The rate that every link must have, such as 400Gbps, and the expected ceiling's. "
               "Default: the commonest on its rail, and none for a virtual device."},
      {.name = "link_mtu",
       .field = field<&RunSettings::link_mtu>(),
       .kind = Kind::bytes,
       .least = 256,
       .most = 65536,
       .is_expectation = true,
       .help = "The MTU that every link must have: an interface's, such as 9000, or an RDMA "
               "port's, such as 4096; auto is the commonest on its rail."},
  };
}

std::vector<Setting> counter_settings() {
  return {
      {.name = "counters",
       .field = field<&WindowSettings::counters>(),
       .default_text = "true",
       .help = "Read the NICs' counters around each window, and fail a case whose bytes they did "
               "not count."},
      {.name = "counter_interval",
       .field = field<&WindowSettings::counter_interval>(),
       .kind = Kind::duration,
       .default_text = "1s",
       .most = 3600 * second,
       .help = "How often the main thread also reads them while traffic runs; 0 is never."},
  };
}

std::vector<Setting> placement_settings() {
  return {
      {.name = "cores",
       .field = field<&WindowSettings::cores>(),
       .kind = Kind::cores,
       .help = "The cores that a host's ranks divide, as taskset lists them: 0-3,8-15:2. Buffers "
               "go to their node. Default: those of the node that numa chooses."},
      {.name = "numa",
       .field = field<&WindowSettings::numa>(),
       .kind = Kind::node,
       .default_text = "auto",
       .help = "The NUMA node of workers and buffers: auto is the NIC's, far the most distant, and "
               "off leaves both to the launcher and the kernel."},
      {.name = "src_numa",
       .field = field<&WindowSettings::src_numa>(),
       .kind = Kind::node,
       .help = "The same for the endpoints that initiate flows. Default: numa."},
      {.name = "dst_numa",
       .field = field<&WindowSettings::dst_numa>(),
       .kind = Kind::node,
       .help = "The same for their targets. Default: numa."},
  };
}

}  // namespace fabricmark
