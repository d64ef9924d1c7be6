#include "transport/verbs/device.hpp"

#include <endian.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
#include <poll.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "host/own_addresses.hpp"
#include "transport/verbs/data_direct.hpp"

namespace fabricmark {
namespace {

using DeviceList = Owned<ibv_device*, ibv_free_device_list>;

constexpr std::uint32_t amazon_vendor = 0x1d0f;
constexpr std::size_t most_events_at_once = 1024;

ibv_device_attr query_device(ibv_context* context, const std::string& name) {
  ibv_device_attr attributes{};
  if (const int error = ibv_query_device(context, &attributes)) {
    throw DeviceError(fmt::format("cannot query {}: {}", name, errno_text(error)));
  }
  return attributes;
}

/// Tables are sparse, and in a container some entries cannot be read.
std::vector<GidEntry> query_gids(ibv_context* context, int port, int table_length) {
  std::vector<GidEntry> gids;
  for (int index = 0; index < table_length; ++index) {
    ibv_gid_entry entry{};
    if (ibv_query_gid_ex(context, port, index, &entry, 0) != 0) continue;
    GidEntry& gid = gids.emplace_back();
    gid.index = index;
    std::memcpy(gid.gid.bytes.data(), entry.gid.raw, sizeof entry.gid.raw);
    gid.roce_v2 = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
    std::array<char, IF_NAMESIZE> name{};
    if (entry.ndev_ifindex != 0 && if_indextoname(entry.ndev_ifindex, name.data()) != nullptr) {
      gid.interface = name.data();
    }
  }
  return gids;
}

std::vector<std::uint16_t> query_pkeys(ibv_context* context, int port, int table_length) {
  std::vector<std::uint16_t> pkeys(table_length);
  for (int index = 0; index < table_length; ++index) {
    __be16 pkey = 0;
    if (ibv_query_pkey(context, static_cast<std::uint8_t>(port), index, &pkey) == 0)
      pkeys[index] = be16toh(pkey);
  }
  return pkeys;
}

std::string state_problem(ibv_port_state state) {
  switch (state) {
    case IBV_PORT_ACTIVE: return "";
    case IBV_PORT_DOWN: return "its state is DOWN";
    case IBV_PORT_INIT: return "its state is INIT, so no subnet manager has set it up";
    default: return fmt::format("its state is {}", ibv_port_state_str(state));
  }
}

/// A ConnectX-8 has a second device for subnet management, which the kernel hides from verbs.
bool is_management_device(const Sysfs& sysfs, const std::string& name, const Strings& offered) {
  const auto function_of = [&](const std::string& device) {
    return sysfs.real_path("class/infiniband/" + device + "/device");
  };
  return name.starts_with("smi") ||
         (sysfs.exists("class/infiniband/" + name + "/device") &&
          std::ranges::count(offered, function_of(name), function_of) > 0);
}

}  // namespace

Device::Device(const std::string& name) : name_(name) {
  if (const auto hang = driver_hang(name); !hang.empty()) throw DeviceError(hang);
  const DeviceList list(ibv_get_device_list(nullptr));
  int error = ENODEV;
  for (auto** device = list.get(); device != nullptr && *device != nullptr; ++device) {
    if (name != ibv_get_device_name(*device)) continue;
    context_.reset(ibv_open_device(*device));
    error = errno;
  }
  if (!context_) {
    throw DeviceError(
        fmt::format("cannot open {}: {}; check its driver and the rights on /dev/infiniband", name,
                    errno_text(error)));
  }
  fcntl(context_->async_fd, F_SETFL, fcntl(context_->async_fd, F_GETFL) | O_NONBLOCK);
}

int Device::port_count() const { return query_device(context(), name_).phys_port_cnt; }

Device::Abilities Device::abilities() const {
  const auto device = query_device(context(), name_);
  return {device.atomic_cap != IBV_ATOMIC_NONE, device.max_srq > 0 ? device.max_srq_wr : 0,
          device.max_qp};
}

RdmaPort Device::query_port(int number) const {
  const auto device = query_device(context(), name_);
  ibv_port_attr attributes{};
  if (const int error = ibv_query_port(context(), static_cast<std::uint8_t>(number), &attributes)) {
    throw DeviceError(
        fmt::format("cannot query port {} of {}: {}", number, name_, errno_text(error)));
  }
  RdmaPort port;
  port.device = name_;
  port.number = number;
  port.ports_on_device = device.phys_port_cnt;
  port.problem = state_problem(attributes.state);
  port.link_layer =
      attributes.link_layer == IBV_LINK_LAYER_ETHERNET ? LinkLayer::roce : LinkLayer::infiniband;
  if (context()->device->transport_type != IBV_TRANSPORT_IB || device.vendor_id == amazon_vendor) {
    port.link_layer = LinkLayer::unsupported;
    port.problem = "it is neither InfiniBand nor RoCE";
  }
  port.gbps = link_gbps(attributes.active_width, attributes.active_speed, port.link_layer);
  port.mtu = 128 << attributes.active_mtu;
  port.lid = attributes.lid;
  port.needs_grh = (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0;
  port.gids = query_gids(context(), number, attributes.gid_tbl_len);
  port.pkeys = query_pkeys(context(), number, attributes.pkey_tbl_len);
  port.largest_message = attributes.max_msg_sz;
  port.largest_region =
      static_cast<std::int64_t>(std::min<std::uint64_t>(device.max_mr_size, INT64_MAX));
  port.most_requests = device.max_qp_wr;
  port.most_completions = device.max_cqe;
  port.reads_as_initiator = device.max_qp_init_rd_atom;
  port.reads_as_target = device.max_qp_rd_atom;
  port.data_direct_path = data_direct_path(context());
  return port;
}

Strings Device::take_events() {
  Strings events;
  pollfd waiting{context_->async_fd, POLLIN, 0};
  ibv_async_event event{};
  while (events.size() < most_events_at_once && poll(&waiting, 1, 0) > 0 &&
         ibv_get_async_event(context(), &event) == 0) {
    events.emplace_back(ibv_event_type_str(event.event_type));
    ibv_ack_async_event(&event);
  }
  return events;
}

std::vector<RdmaPort> list_rdma_ports(const Sysfs& sysfs, const DriverWait& wait) {
  // A kernel without RDMA gives no list at all.
  const DeviceList list(ibv_get_device_list(nullptr));
  Strings names;
  for (auto** device = list.get(); device != nullptr && *device != nullptr; ++device) {
    names.emplace_back(ibv_get_device_name(*device));
  }
  std::vector<RdmaPort> ports;
  const auto add_unusable = [&](const std::string& name, const std::string& problem) {
    ports.emplace_back().device = name;
    ports.back().problem = problem;
  };
  const auto addresses = list_own_addresses();
  for (const auto& name : names) {
    try {
      const auto found = std::make_shared<std::vector<RdmaPort>>();
      call_driver(name, wait, [name, sysfs, addresses, found] {
        const Device device(name);
        for (int number = 1; number <= device.port_count(); ++number) {
          RdmaPort& port = found->emplace_back(device.query_port(number));
          keep_own_gids(sysfs, addresses, port);
          complete_from_sysfs(sysfs, port);
        }
      });
      ports.insert(ports.end(), found->begin(), found->end());
    } catch (const DeviceError& error) {
      add_unusable(name, error.what());
    }
  }
  // Without these, a host with a broken verbs set-up would pass for one that has only TCP.
  for (const auto& name : sysfs.entries("class/infiniband")) {
    if (std::ranges::count(names, name) > 0 || is_management_device(sysfs, name, names)) continue;
    add_unusable(
        name,
        "libibverbs does not offer it; install libibverbs and its provider "
        "(ibverbs-providers), load ib_uverbs, and pass /dev/infiniband into any container");
  }
  std::ranges::stable_sort(ports, natural_less, &RdmaPort::device);
  return ports;
}

}  // namespace fabricmark
