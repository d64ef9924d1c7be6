#include "discovery/mad/umad_channel.hpp"

#include <algorithm>
#include <cerrno>

#include "discovery/mad/muted_stderr.hpp"

namespace fabricmark {
namespace {

struct UmadBuffer {
  alignas(ib_user_mad) std::array<std::uint8_t, sizeof(ib_user_mad) + IB_MAD_SIZE> bytes{};
};

/// This is `umad_ca_pair`, which the headers of an older rdma-core lack.
struct UmadDevicePair {
  std::array<char, UMAD_CA_NAME_LEN> subnet_device;
  std::uint32_t subnet_port;
  std::array<char, UMAD_CA_NAME_LEN> general_device;
  std::uint32_t general_port;
};

/// In a MAD's status, bit 0 says busy, and bits 2 to 4 what was wrong with the request.
MadAnswer::Kind kind_of_mad_status(std::uint32_t status) {
  if (status == 0) return MadAnswer::Kind::given;
  if ((status & IB_MAD_STS_BUSY) != 0) return MadAnswer::Kind::busy;
  return status == IB_MAD_STS_METHOD_NOT_SUPPORTED || status == IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED
             ? MadAnswer::Kind::unsupported
             : MadAnswer::Kind::invalid;
}

}  // namespace

UmadPort umad_port_for(Management management, const std::string& device, int port) {
  using FindPair = int (*)(const char*, std::uint8_t, UmadDevicePair*, unsigned);
  const auto find_pair = mad_libraries().umad.find<FindPair>("umad_get_smi_gsi_pair_by_ca_name");
  UmadDevicePair pair{};
  const MutedStderr muted;
  if (management == Management::subnet && find_pair != nullptr &&
      find_pair(device.c_str(), static_cast<std::uint8_t>(port), &pair, 1) == 0 &&
      pair.subnet_device[0] != 0) {
    pair.subnet_device.back() = 0;
    return {pair.subnet_device.data(), static_cast<int>(pair.subnet_port)};
  }
  return {device, port};
}

UmadChannel::UmadChannel(Management management, const std::string& device, int port)
    : management_(management), port_(umad_port_for(management, device, port)) {
  const MutedStderr muted;
  descriptor_ = libraries_.umad_open_port(port_.device.c_str(), port_.number);
  if (descriptor_ < 0) {
    // The library gives EIO when it could not open the device, and leaves the cause in errno.
    const bool denied = descriptor_ == -EIO && (errno == EACCES || errno == EPERM);
    throw SubnetRefused(denied ? SubnetObstacle::no_privilege : SubnetObstacle::no_device);
  }
  const auto classes = management == Management::subnet
                           ? std::vector<int>{IB_SMI_CLASS, IB_SMI_DIRECT_CLASS}
                           : std::vector<int>{IB_PERFORMANCE_CLASS};
  for (const int each : classes) {
    const int agent = libraries_.umad_register(descriptor_, each, 1, 0, nullptr);
    if (agent < 0) {
      const std::string cause = errno_text(errno);
      close();
      throw SubnetRefused(SubnetObstacle::no_management, cause);
    }
    agents_[each] = agent;
  }
}

void UmadChannel::close() {
  for (const auto& [management_class, agent] : agents_)
    libraries_.umad_unregister(descriptor_, agent);
  libraries_.umad_close_port(descriptor_);
}

bool UmadChannel::send(std::uint32_t id, const ib_portid_t& address, MadQuery query,
                       Nanos timeout) {
  ib_portid_t to = address;
  ib_rpc_t request{};
  request.method = IB_MAD_METHOD_GET;
  request.attr.id = query.attribute;
  request.trid = id;
  std::array<std::uint8_t, IB_PC_DATA_SZ> payload{};
  if (management_ == Management::subnet) {
    request.mgtclass = to.lid > 0 ? IB_SMI_CLASS : IB_SMI_DIRECT_CLASS;
    request.attr.mod = query.selector;
    request.dataoffs = IB_SMP_DATA_OFFS;
    request.datasz = IB_SMP_DATA_SIZE;
  } else {
    request.mgtclass = IB_PERFORMANCE_CLASS;
    request.dataoffs = IB_PC_DATA_OFFS;
    request.datasz = IB_PC_DATA_SZ;
    libraries_.mad_set_field(payload.data(), 0, IB_PC_PORT_SELECT_F, query.selector);
    to.qp = 1;
    to.qkey = IB_DEFAULT_QP1_QKEY;
  }
  UmadBuffer buffer;
  return libraries_.mad_build_pkt(buffer.bytes.data(), &request, &to, nullptr, payload.data()) >=
             0 &&
         libraries_.umad_send(descriptor_, agents_.at(request.mgtclass), buffer.bytes.data(),
                              IB_MAD_SIZE, static_cast<int>(timeout / millisecond), 0) == 0;
}

std::optional<MadChannel::Arrival> UmadChannel::receive(Nanos patience) {
  UmadBuffer buffer;
  int length = IB_MAD_SIZE;
  const int result = libraries_.umad_recv(descriptor_, buffer.bytes.data(), &length,
                                          static_cast<int>(patience / millisecond));
  // The descriptor of a device that has been removed fails at once.
  if (result < 0 && result != -ETIMEDOUT) sleep_for(patience);
  if (result < 0) return std::nullopt;

  const auto* mad = static_cast<const std::uint8_t*>(libraries_.umad_get_mad(buffer.bytes.data()));
  // The kernel keeps the upper half of the ID for itself, and returns a request that timed out.
  Arrival arrival{static_cast<std::uint32_t>(mad_field64(mad, IB_MAD_TRID_F))};
  if (libraries_.umad_status(buffer.bytes.data()) != 0) return arrival;
  const bool is_subnet = management_ == Management::subnet;
  arrival.answer.kind =
      kind_of_mad_status(mad_field(mad, is_subnet ? IB_DRSMP_STATUS_F : IB_MAD_STATUS_F));
  arrival.answer.time = wall_now();
  static_assert(IB_SMP_DATA_OFFS == IB_PC_DATA_OFFS);
  std::copy_n(mad + IB_PC_DATA_OFFS, is_subnet ? IB_SMP_DATA_SIZE : IB_PC_DATA_SZ,
              arrival.answer.bytes.begin());
  return arrival;
}

}  // namespace fabricmark
