#include "discovery/mad/counter_reading.hpp"

#include <array>
#include <limits>

#include "discovery/mad/port_info.hpp"
#include "discovery/mad/reached_nodes.hpp"

namespace fabricmark {
namespace {

/// What a node's ClassPortInfo says that it counts. This alone picks a counter's source, since two
/// readings from different attributes could not be compared.
struct CounterAbilities {
  bool wide_traffic{};
  bool wide_errors{};
  bool transmit_wait{};
  bool reed_solomon{};
};

CounterAbilities abilities_in(const MadAnswer& class_info) {
  const unsigned mask = class_info[IB_CPI_CAPMASK_F];
  const bool wide = (mask & (1U << 9 | 1U << 10)) != 0;
  return {.wide_traffic = wide,
          .wide_errors = wide && (class_info[IB_CPI_CAPMASK2_F] & 1U << 1) != 0,
          .transmit_wait = (mask & 1U << 12) != 0,
          .reed_solomon = (mask & 1U << 14) != 0};
}

/// A counter's field and bits in PortCounters, and its field of 64 bits in PortCountersExtended.
struct CounterFields {
  std::optional<PortCount> PortCounts::*count;
  MAD_FIELDS narrow;
  int bits;
  MAD_FIELDS wide;
};

constexpr auto error_counter_fields = std::to_array<CounterFields>({
    {&PortCounts::symbol_errors, IB_PC_ERR_SYM_F, 16, IB_PC_EXT_ERR_SYM_F},
    {&PortCounts::receive_errors, IB_PC_ERR_RCV_F, 16, IB_PC_EXT_ERR_RCV_F},
    {&PortCounts::remote_physical_errors, IB_PC_ERR_PHYSRCV_F, 16, IB_PC_EXT_ERR_PHYSRCV_F},
    {&PortCounts::link_downed, IB_PC_LINK_DOWNED_F, 8, IB_PC_EXT_LINK_DOWNED_F},
    {&PortCounts::link_recoveries, IB_PC_LINK_RECOVERS_F, 8, IB_PC_EXT_LINK_RECOVERS_F},
    {&PortCounts::integrity_errors, IB_PC_ERR_LOCALINTEG_F, 4, IB_PC_EXT_ERR_LOCALINTEG_F},
    {&PortCounts::buffer_overruns, IB_PC_ERR_EXCESS_OVR_F, 4, IB_PC_EXT_ERR_EXCESS_OVR_F},
    {&PortCounts::transmit_discards, IB_PC_XMT_DISCARDS_F, 16, IB_PC_EXT_XMT_DISCARDS_F},
    {&PortCounts::transmit_wait, IB_PC_XMT_WAIT_F, 32, IB_PC_EXT_XMT_WAIT_F},
});

constexpr auto traffic_counter_fields = std::to_array<CounterFields>({
    {&PortCounts::transmitted_bytes, IB_PC_XMT_BYTES_F, 32, IB_PC_EXT_XMT_BYTES_F},
    {&PortCounts::received_bytes, IB_PC_RCV_BYTES_F, 32, IB_PC_EXT_RCV_BYTES_F},
    {&PortCounts::transmitted_packets, IB_PC_XMT_PKTS_F, 32, IB_PC_EXT_XMT_PKTS_F},
    {&PortCounts::received_packets, IB_PC_RCV_PKTS_F, 32, IB_PC_EXT_RCV_PKTS_F},
});

constexpr std::uint64_t largest_port_count = std::numeric_limits<std::uint64_t>::max();

PortCount port_count_in(const MadAnswer& answer, MAD_FIELDS field, int bits) {
  const std::uint64_t value = bits == 64 ? mad_field64(answer.data(), field) : answer[field];
  return {value, value == largest_port_count >> (64 - bits)};
}

PortCount sum_of_lanes(const MadAnswer& answer, MAD_FIELDS first_lane, int lanes) {
  PortCount sum;
  for (int lane = 0; lane < lanes; ++lane) {
    const PortCount count = port_count_in(answer, static_cast<MAD_FIELDS>(first_lane + lane), 32);
    sum = {sum.value + count.value, sum.saturated || count.saturated};
  }
  return sum;
}

/// PortExtendedSpeedsCounters has a layout for each kind of FEC.
enum class FecLayout : std::int8_t { none, fire_code, reed_solomon };

FecLayout fec_layout_in(const MadAnswer& extended_info, CounterAbilities abilities) {
  const bool names_its_fec = (extended_info[IB_PORT_EXT_CAPMASK_F] & 1) != 0;
  const unsigned mode = names_its_fec ? extended_info[IB_PORT_EXT_FEC_MODE_ACTIVE_F] : 0;
  if (mode == 1) return FecLayout::fire_code;
  // These are RS(528,514) and RS(544,514), the two that perfquery reads in this layout.
  return abilities.reed_solomon && (mode == 2 || mode == 4) ? FecLayout::reed_solomon
                                                            : FecLayout::none;
}

class CounterReading {
 public:
  CounterReading(const std::vector<MappedNode>& nodes, MadAsker& subnet, MadAsker& performance)
      : subnet_(subnet),
        performance_(performance),
        nodes_(reach_nodes(subnet, nodes)),
        readings_(unread_ports(nodes)) {
    const auto class_infos = ask_each_node(performance, nodes_, {CLASS_PORT_INFO});
    for (std::size_t n = 0; n < nodes.size(); ++n) {
      for (const auto& [number, speed] : nodes[n].speeds) {
        // An adapter's LID leads to one of its ports, and the adapter has said to which.
        const unsigned asked = nodes[n].is_switch() ? number : nodes_[n].info[IB_NODE_LOCAL_PORT_F];
        ports_.push_back({n, asked, speed == "QDR"});
        if (class_infos[n]) ports_.back().abilities = abilities_in(class_infos[n]);
      }
    }
  }

  std::vector<PortReading> read() && {
    read_links();
    read_counters(IB_GSI_PORT_COUNTERS);
    read_counters(IB_GSI_PORT_COUNTERS_EXT);
    read_fec();
    return std::move(readings_);
  }

 private:
  struct Port {
    std::size_t node{};
    unsigned number{};
    bool was_qdr{};
    std::optional<CounterAbilities> abilities{};
    bool has_extended_info{};
    FecLayout fec{};
  };

  /// Asks each port for which `wanted` holds, and passes the answers that were given to `take`.
  void ask_ports(MadAsker& asker, unsigned attribute, const auto& wanted, const auto& take) {
    std::vector<NodeQueries> asked(nodes_.size());
    std::vector<std::vector<std::size_t>> places(nodes_.size());
    for (std::size_t p = 0; p < ports_.size(); ++p) {
      const std::size_t n = ports_[p].node;
      if (!nodes_[n].info || !wanted(ports_[p], readings_[p])) continue;
      asked[n].address = nodes_[n].address;
      asked[n].queries.push_back({attribute, ports_[p].number});
      places[n].push_back(p);
    }
    const auto answers = asker.ask(asked);
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      for (std::size_t k = 0; k < places[n].size(); ++k)
        if (answers[n][k]) take(ports_[places[n][k]], readings_[places[n][k]], answers[n][k]);
    }
  }

  void read_links() {
    const auto is_switch = [](const std::uint8_t* node_info) {
      return mad_field(node_info, IB_NODE_TYPE_F) == IB_NODE_SWITCH;
    };
    const auto management_ports = ask_each_node(subnet_, nodes_, {IB_ATTR_PORT_INFO}, is_switch);
    ask_ports(
        subnet_, IB_ATTR_PORT_INFO,
        [&](const Port& port, const PortReading& reading) {
          return reading.switch_name.empty() || management_ports[port.node];
        },
        [&](Port& port, PortReading& reading, const MadAnswer& answer) {
          const PortInfo info{
              answer.data(),
              (reading.switch_name.empty() ? answer : management_ports[port.node]).data()};
          const LinkRate rate = info.rate();
          reading.state = info.state();
          reading.lanes = rate.lanes;
          reading.speed = rate.speed;
          reading.gbps = rate.gbps;
          port.has_extended_info = info.is_link_up() && info.has_extended_info();
        });
    // FDR10 has the nominal rate of QDR, and PortInfo does not tell them apart.
    ask_ports(
        subnet_, IB_ATTR_MLNX_EXT_PORT_INFO,
        [&](const Port& port, const PortReading& reading) {
          return reading.speed == "QDR" && !port.was_qdr &&
                 has_mellanox_attributes(nodes_[port.node].info.data());
        },
        [](const Port&, PortReading& reading, const MadAnswer& answer) {
          if ((answer[IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F] & 1) != 0) reading.speed = "FDR10";
        });
  }

  void read_counters(unsigned attribute) {
    const bool wide = attribute == IB_GSI_PORT_COUNTERS_EXT;
    ask_ports(
        performance_, attribute,
        [&](const Port& port, const PortReading& reading) {
          if (!port.abilities) return false;
          return wide
                     ? port.abilities->wide_errors || (port.abilities->wide_traffic && reading.time)
                     : !port.abilities->wide_errors;
        },
        [&](const Port& port, PortReading& reading, const MadAnswer& answer) {
          PortCounts& counts = reading.counts;
          const auto take = [&](const auto& all_fields) {
            for (const CounterFields& fields : all_fields)
              counts.*fields.count = wide ? port_count_in(answer, fields.wide, 64)
                                          : port_count_in(answer, fields.narrow, fields.bits);
          };
          if (wide == port.abilities->wide_errors) {
            reading.time = answer.time;
            take(error_counter_fields);
            if (!port.abilities->transmit_wait) counts.transmit_wait.reset();
          }
          if (wide != port.abilities->wide_traffic) return;
          take(traffic_counter_fields);
          for (PortCount* words : {&*counts.transmitted_bytes, &*counts.received_bytes}) {
            *words = words->value > largest_port_count / 4
                         ? PortCount{largest_port_count, true}
                         : PortCount{words->value * 4, words->saturated};
          }
        });
  }

  void read_fec() {
    ask_ports(
        subnet_, IB_ATTR_PORT_INFO_EXT,
        [](const Port& port, const PortReading& reading) {
          return port.has_extended_info && reading.time;
        },
        [](Port& port, PortReading&, const MadAnswer& answer) {
          port.fec = fec_layout_in(answer, *port.abilities);
        });
    ask_ports(
        performance_, IB_GSI_PORT_EXT_SPEEDS_COUNTERS,
        [](const Port& port, const PortReading&) { return port.fec != FecLayout::none; },
        [](const Port& port, PortReading& reading, const MadAnswer& answer) {
          PortCounts& counts = reading.counts;
          if (port.fec == FecLayout::reed_solomon) {
            counts.fec_corrected_blocks =
                port_count_in(answer, IB_PESC_PORT_FEC_CORR_BLOCK_CTR_F, 32);
            counts.fec_uncorrectable_blocks =
                port_count_in(answer, IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F, 32);
            counts.fec_corrected_symbols =
                port_count_in(answer, IB_PESC_PORT_FEC_CORR_SYMBOL_CTR_F, 32);
          } else if (reading.lanes) {
            counts.fec_corrected_blocks =
                sum_of_lanes(answer, IB_PESC_FEC_CORR_BLOCK_CTR_LANE0_F, *reading.lanes);
            counts.fec_uncorrectable_blocks =
                sum_of_lanes(answer, IB_PESC_FEC_UNCORR_BLOCK_CTR_LANE0_F, *reading.lanes);
          }
        });
  }

  MadAsker& subnet_;
  MadAsker& performance_;
  std::vector<ReachedNode> nodes_;
  /// These two are in the same order.
  std::vector<PortReading> readings_;
  std::vector<Port> ports_;
};

}  // namespace

std::vector<PortReading> read_counters_of(const std::vector<MappedNode>& nodes, MadAsker& subnet,
                                          MadAsker& performance) {
  return CounterReading(nodes, subnet, performance).read();
}

}  // namespace fabricmark
