// Listing, opening and querying devices, and their asynchronous events.

#include <endian.h>

#include "objects.hpp"

#undef ibv_query_port

using namespace strict;

namespace {

ibv_device devices[most_adapters];

void describe_devices() {
  if (knobs().devices < 0 || knobs().devices > most_devices) die("STRICT_DEVICES", "0 to 8");
  for (int index = 0; index < most_adapters; ++index) {
    ibv_device& device = devices[index];
    device.node_type = IBV_NODE_CA;
    device.transport_type = IBV_TRANSPORT_IB;
    const std::string name = subnet() != nullptr
                                 ? "mlx5_" + std::to_string(subnet()->adapters[index].rail)
                                 : "strict" + std::to_string(index);
    std::snprintf(device.name, sizeof device.name, "%s", name.c_str());
    std::snprintf(device.ibdev_path, sizeof device.ibdev_path, "/sys/class/infiniband/%s",
                  name.c_str());
  }
}

bool is_offered(int index) {
  if (subnet() == nullptr) return index < knobs().devices;
  char host[64]{};
  gethostname(host, sizeof host - 1);
  return host == "node" + std::to_string(subnet()->adapters[index].host);
}

int query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* attributes,
               std::size_t size) {
  if (port != 1) return EINVAL;
  ibv_port_attr known{.state = IBV_PORT_ACTIVE,
                      .max_mtu = IBV_MTU_4096,
                      .active_mtu = IBV_MTU_4096,
                      .gid_tbl_len = gid_table_length(),
                      .max_msg_sz = largest_message,
                      .pkey_tbl_len = static_cast<std::uint16_t>(pkey_table_length()),
                      .active_width = 2,    // four lanes
                      .active_speed = 128,  // of 100 Gb/s
                      .phys_state = 5};
  if (lacks(own(context).device, Lack::mtu)) known.active_mtu = IBV_MTU_1024;
  if (lacks(own(context).device, Lack::link)) known.state = IBV_PORT_DOWN;
  if (subnet() != nullptr) {
    known.active_width = subnet()->adapters[own(context).device].lanes == 1 ? 1 : 2;
    known.active_speed = 64;  // HDR
  }
  if (knobs().roce) {
    known.link_layer = IBV_LINK_LAYER_ETHERNET;
    known.flags = IBV_QPF_GRH_REQUIRED;
  } else {
    known.link_layer = IBV_LINK_LAYER_INFINIBAND;
    known.lid = lid_of(own(context).device);
    known.sm_lid = 1;
  }
  std::memset(attributes, 0, size);
  std::memcpy(attributes, &known, std::min(size, sizeof known));
  return 0;
}

}  // namespace

ibv_device** ibv_get_device_list(int* count) {
  static std::once_flag described;
  std::call_once(described, describe_devices);
  auto** list = new ibv_device* [most_adapters + 1] {};
  int offered = 0;
  for (int index = 0; index < most_adapters; ++index) {
    if (is_offered(index)) list[offered++] = &devices[index];
  }
  if (count != nullptr) *count = offered;
  return list;
}

void ibv_free_device_list(ibv_device** list) { delete[] list; }
const char* ibv_get_device_name(ibv_device* device) { return device->name; }
int ibv_get_device_index(ibv_device* /*device*/) { return -1; }
__be64 ibv_get_device_guid(ibv_device* device) {
  return htobe64(guid_of(static_cast<int>(device - devices)));
}

ibv_context* ibv_open_device(ibv_device* device) {
  const auto index = static_cast<int>(device - devices);
  hang_if_told(index, Call::open);
  if (lacks(index, Lack::open)) return refuse(EIO);
  auto& opened = *new Context{};
  opened.device = index;
  opened.sz = sizeof(verbs_context);
  opened.query_port = query_port;
  opened.context.device = device;
  opened.context.cmd_fd = -1;
  opened.context.async_fd = opened.events.descriptor();
  opened.context.num_comp_vectors = 1;
  opened.context.abi_compat = __VERBS_ABI_IS_EXTENDED;  // NOLINT(performance-no-int-to-ptr)
  offer_domains(opened);
  offer_completions(opened);
  offer_posting(opened);
  return &opened.context;
}

int ibv_close_device(ibv_context* context) {
  demand(own(context).dependants == 0, "release domains, queues and channels before their device");
  stop_server(own(context));
  delete &own(context);
  return 0;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* attributes) {
  const Flavour& flavour = knobs().flavour;
  *attributes = {.fw_ver = "0",
                 .node_guid = ibv_get_device_guid(context->device),
                 .max_mr_size = UINT64_MAX,
                 .vendor_id = flavour.vendor,
                 .max_qp = Table<Endpoint>::capacity / 2,
                 .max_qp_wr = most_requests,
                 .max_sge = most_segments,
                 .max_sge_rd = most_segments,
                 .max_cq = 1 << 24,
                 .max_cqe = flavour.completions,
                 .max_mr = Table<Region>::capacity / 2,
                 .max_pd = 1 << 23,
                 .max_qp_rd_atom = most_reads,
                 .max_qp_init_rd_atom = most_reads,
                 .atomic_cap = flavour.atomics ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE,
                 .max_ah = 1 << 30,
                 .max_srq = flavour.shared_receives ? 1 << 23 : 0,
                 .max_srq_wr = flavour.shared_receives ? most_requests - 1 : 0,
                 .max_srq_sge = flavour.shared_receives ? most_segments : 0,
                 .max_pkeys = static_cast<std::uint16_t>(pkey_table_length()),
                 .phys_port_cnt = 1};
  return 0;
}

int ibv_query_port(ibv_context* context, std::uint8_t port, _compat_ibv_port_attr* attributes) {
  return query_port(context, port, reinterpret_cast<ibv_port_attr*>(attributes),
                    offsetof(ibv_port_attr, flags));
}

int _ibv_query_gid_ex(ibv_context* context, std::uint32_t port, std::uint32_t index,
                      ibv_gid_entry* entry, std::uint32_t /*flags*/, std::size_t /*size*/) {
  if (port != 1 || index >= static_cast<std::uint32_t>(gid_table_length())) return EINVAL;
  const auto gid = gid_at(own(context).device, index);
  if (!gid) return ENODATA;
  *entry = {.gid = gid->bytes(), .gid_index = index, .port_num = port, .gid_type = gid->type};
  return 0;
}

ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, std::size_t most,
                             std::uint32_t /*flags*/, std::size_t /*size*/) {
  std::size_t count = 0;
  for (int index = 0; index < gid_table_length(); ++index) {
    ibv_gid_entry entry{};
    if (ibv_query_gid_ex(context, 1, index, &entry, 0) != 0) continue;
    if (count == most) return -EINVAL;
    entries[count++] = entry;
  }
  return static_cast<ssize_t>(count);
}

int ibv_query_gid(ibv_context* context, std::uint8_t port, int index, ibv_gid* gid) {
  ibv_gid_entry entry{};
  const int error = ibv_query_gid_ex(context, port, index, &entry, 0);
  *gid = entry.gid;
  return error == EINVAL ? -1 : 0;
}

int ibv_query_pkey(ibv_context* context, std::uint8_t port, int index, __be16* pkey) {
  if (port != 1 || index < 0 || index >= pkey_table_length()) return -1;
  *pkey = htobe16(pkey_at(own(context).device, index));
  return 0;
}

int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  if (!own(context).events.take(*event)) return -1;
  if (event->event_type != knobs().event) ++own(event->element.qp).unacknowledged_events;
  return 0;
}

void ibv_ack_async_event(ibv_async_event* event) {
  if (event->event_type == knobs().event) return;
  demand(own(event->element.qp).unacknowledged_events-- > 0, "acknowledge an event only once");
}
