#include "run/port_reader.hpp"

#include <algorithm>

#include "cluster/collectives.hpp"
#include "discovery/port_counters.hpp"
#include "output/subnet_text.hpp"
#include "transport/verbs/driver_calls.hpp"

namespace fabricmark {
namespace {

struct SubnetOfRank {
  Rank rank{};
  std::int32_t subnet{};
};

FabricMap cables_of_subnet(const FabricMap& whole, std::int32_t subnet) {
  FabricMap part;
  std::set<std::string_view> names;
  for (const SwitchRecord& each : whole.switches) {
    if (each.subnet != subnet) continue;
    part.switches.push_back(each);
    names.insert(each.name);
  }
  for (const NicPortRecord& each : whole.nics) {
    if (names.contains(each.switch_name)) part.nics.push_back(each);
  }
  for (const CableRecord& each : whole.cables) {
    if (names.contains(each.from) && names.contains(each.to)) part.cables.push_back(each);
  }
  return part;
}

/// Names both ends of each cable. The key is a switch and its port, or an adapter's port GUID.
std::map<std::pair<std::string, std::string>, PortRecord> ports_of_map(const FabricMap& map) {
  std::map<std::pair<std::string, std::string>, PortRecord> ports;
  for (const CableRecord& each : map.cables) {
    ports[{each.from, each.port}] = {.switch_name = each.from,
                                     .port = each.port,
                                     .peer_switch = each.to,
                                     .peer_port = each.to_port};
  }
  for (const NicPortRecord& each : map.nics) {
    const std::string& device = each.host.empty() || each.device.empty() ? each.id : each.device;
    const std::string port = std::to_string(each.port.value_or(1));
    ports[{each.switch_name, each.switch_port}] = {.switch_name = each.switch_name,
                                                   .port = each.switch_port,
                                                   .peer_host = each.host,
                                                   .peer_device = device,
                                                   .peer_port = port,
                                                   .rank = each.rank};
    ports[{"", each.id}] = {.host = each.host,
                            .device = device,
                            .port = port,
                            .peer_switch = each.switch_name,
                            .peer_port = each.switch_port,
                            .rank = each.rank};
  }
  return ports;
}

PortSample sample_of_reading(const PortReading& reading, const PortRecord& names) {
  PortSample sample{names, reading.time};
  PortRecord& port = sample.port;
  const auto take = [&](PortRecord::Count PortRecord::*count,
                        const std::optional<PortCount>& read) {
    if (!read || read->value > INT64_MAX) return;
    port.*count = static_cast<std::int64_t>(read->value);
    if (read->saturated && std::ranges::count(PortRecord::error_counts, count) > 0)
      sample.is_saturated = true;
  };
  const PortCounts& counts = reading.counts;
  take(&PortRecord::tx_bytes, counts.transmitted_bytes);
  take(&PortRecord::tx_packets, counts.transmitted_packets);
  take(&PortRecord::rx_bytes, counts.received_bytes);
  take(&PortRecord::symbol_errors, counts.symbol_errors);
  take(&PortRecord::uncorrectable_blocks, counts.fec_uncorrectable_blocks);
  take(&PortRecord::bad_packets, counts.receive_errors);
  take(&PortRecord::marked_packets, counts.remote_physical_errors);
  take(&PortRecord::link_downs, counts.link_downed);
  take(&PortRecord::recoveries, counts.link_recoveries);
  take(&PortRecord::integrity_errors, counts.integrity_errors);
  // A healthy link fills this counter within hours, and would then seem better than its peers.
  if (const auto& symbols = counts.fec_corrected_symbols; symbols && !symbols->saturated)
    take(&PortRecord::corrected_bits, symbols);
  take(&PortRecord::corrected_blocks, counts.fec_corrected_blocks);
  take(&PortRecord::discards, counts.transmit_discards);
  take(&PortRecord::transmit_wait, counts.transmit_wait);
  port.is_infiniband = true;
  if (reading.state != SubnetPortState::unknown)
    port.is_up = reading.state != SubnetPortState::down;
  port.lanes = reading.lanes;
  port.gbps = reading.gbps;
  return sample;
}

bool has_hung_driver(const ChosenNic& nic) {
  return nic.port && !driver_hang(nic.port->device).empty();
}

}  // namespace

LinkQuality PortReader::read() {
  if (!subnet_) send_maps();
  LinkQuality own = read_own_nic();
  auto of_subnets = gather(messenger_, read_subnet());
  LinkQuality all{gather(messenger_, std::move(own.ports)),
                  gather(messenger_, std::move(own.modules))};
  if (messenger_.rank() != 0) return {};
  for (PortSample& each : all.ports) {
    const Endpoint& nic = placement_.endpoints.at(*each.port.rank);
    each.port.host = nic.host;
    each.port.device = nic.device;
    if (nic.bond_members) continue;
    each.port.peer_switch = nic.switch_name;
    each.port.peer_port = nic.switch_port;
  }
  choose_sources(all.ports, of_subnets);
  std::ranges::move(of_subnets, std::back_inserter(all.ports));
  return all;
}

void PortReader::send_maps() {
  const std::optional<std::int32_t> own = placement_.reads_subnet;
  std::vector<SubnetOfRank> readers;
  if (own) readers.push_back({messenger_.rank(), *own});
  // The broadcast keeps a map from overtaking the messages of the tree.
  readers = broadcast(messenger_, gather(messenger_, std::move(readers)));
  subnet_.emplace();
  if (messenger_.rank() != 0) {
    if (own) subnet_ = unpack<FabricMap>(messenger_.receive(0));
    return;
  }
  for (const auto& [rank, subnet] : readers) {
    FabricMap part = cables_of_subnet(placement_.fabric, subnet);
    if (rank == 0) {
      subnet_ = std::move(part);
    } else {
      messenger_.send(rank, pack(part));
    }
  }
}

LinkQuality PortReader::read_own_nic() const {
  if (has_hung_driver(placement_.nic)) return {};
  LinkQuality own = read_link_quality(Sysfs(), placement_.nic, placement_.counter_selection);
  for (PortSample& each : own.ports) each.port.rank = messenger_.rank();
  for (ModuleRecord& each : own.modules) each.rank = messenger_.rank();
  return own;
}

std::vector<PortSample> PortReader::read_subnet() const {
  const ChosenNic& nic = placement_.nic;
  if (subnet_->is_empty() || has_hung_driver(nic)) return {};
  const SubnetCounters counters = read_port_counters(nic.port->device, nic.port->number, *subnet_,
                                                     [this] { messenger_.poll(); });
  const std::string why_unread =
      counters.refusal ? subnet_refusal_text(*counters.refusal) : "the port did not answer";
  const auto names = ports_of_map(*subnet_);
  std::vector<PortSample> samples;
  for (const PortReading& reading : counters.ports) {
    const auto found =
        names.find({reading.switch_name,
                    reading.switch_name.empty() ? reading.id : std::to_string(reading.port)});
    if (found == names.end()) continue;
    samples.push_back(sample_of_reading(reading, found->second));
    if (!reading.time) samples.back().port.unread = why_unread;
  }
  return samples;
}

/// An InfiniBand NIC is read twice. It keeps one source, so that its readings can be compared.
void PortReader::choose_sources(std::vector<PortSample>& own, std::vector<PortSample>& of_subnets) {
  const auto is_run_nic = [](const PortSample& each) {
    return each.port.switch_name.empty() && each.port.rank;
  };
  if (!read_by_subnet_) {
    std::set<Rank> read_by_itself;
    for (const PortSample& each : own) read_by_itself.insert(*each.port.rank);
    read_by_subnet_.emplace();
    for (const PortSample& each : of_subnets) {
      if (is_run_nic(each) && (each.time_ns || !read_by_itself.contains(*each.port.rank)))
        read_by_subnet_->insert(*each.port.rank);
    }
  }
  std::erase_if(own,
                [&](const PortSample& each) { return read_by_subnet_->contains(*each.port.rank); });
  std::erase_if(of_subnets, [&](const PortSample& each) {
    return is_run_nic(each) && !read_by_subnet_->contains(*each.port.rank);
  });
}

}  // namespace fabricmark
