#include "transport/dpdk/support.hpp"

#include <fmt/core.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include "gpu/gpu_backend.hpp"
#include "traffic/tuning.hpp"
#include "transport/socket/socket_options.hpp"
#include "transport/transport_info.hpp"
#include "transport/unfit_nic.hpp"

namespace fabricmark {
namespace {

constexpr std::int64_t usual_receive_depth = 4096;
/// The driver's own queues take huge pages too, and each pool is rounded up to whole ones.
constexpr std::int64_t spare_huge_pages = 64 * mebibyte;

bool has_mlx5_card(const Interface& interface) {
  const Sysfs sysfs;
  const auto device = "class/net/" + interface.name + "/device";
  // A subfunction has a driver of another name.
  return sysfs.real_path(device + "/driver").ends_with("/mlx5_core") &&
         !interface.slot.pci_address.empty();
}

std::int64_t free_huge_page_bytes() {
  const Sysfs sysfs;
  std::int64_t bytes = 0;
  for (const std::string& folder : sysfs.entries("kernel/mm/hugepages")) {
    const std::int64_t page = std::atoll(folder.c_str() + folder.find('-') + 1) * kibibyte;
    bytes += page * sysfs.number("kernel/mm/hugepages/" + folder + "/free_hugepages").value_or(0);
  }
  return bytes;
}

std::int64_t queue_bytes(const WorkloadSettings& settings, std::int64_t mtu) {
  return settings.threads * (mlx5_queue_bytes(queue_needs(settings, true), mtu) +
                             mlx5_queue_bytes(queue_needs(settings, false), mtu));
}

class DpdkCheck {
 public:
  DpdkCheck(const Workload& workload, const ChosenNic& nic)
      : workload_(workload), nic_(nic), interface_(*nic.interface) {}

  void check_frames() const {
    if (!interface_.address->is_ipv4())
      throw unfit(
          FindingKind::unreachable,
          "has no IPv4 address, which DPDK needs; give it one, and do not set ip_version to 6");
    if (!mac_address_of(interface_))
      throw unsupported(interface_.name +
                        " is not Ethernet, which DPDK needs; use transport ud or udp");
    const std::int64_t size = largest_message(settings_);
    const std::int64_t most = interface_.mtu.value_or(RTE_ETHER_MTU) - ip_packet_bytes(0);
    if (size > most) {
      const std::string place = workload_.origins.of(settings_.mix.empty() ? "size" : "mix");
      throw UnfitNic(
          RunError(fmt::format(
              "{}: a DPDK message is one frame, and the MTU of {} leaves it {} bytes, not {}; "
              "lower size, or raise the MTU",
              place, interface_.name, most, size)),
          FindingKind::small_mtu,
          fmt::format("its MTU leaves a DPDK message {} bytes, not {}", most, size));
    }
  }

  void check_driver() const {
    const std::string place = workload_.origins.of("dpdk_driver");
    if (driver_ == DpdkDriver::mlx5 && !has_mlx5_card(interface_)) {
      throw unsupported(
          fmt::format("{}: {} is no PCI function of mlx5_core; name one, or remove the setting",
                      place, interface_.name));
    }
    if (driver_ == DpdkDriver::mlx5 && started_dpdk_driver() == DpdkDriver::af_packet)
      throw unsupported(place +
                        ": DPDK starts only once, and has done so for af_packet; list mlx5 first");
    if (needs_gpu(settings_)) check_gpu_memory();
  }

  void check_host() const {
    // All that is missing is named at once, so that one visit mends it.
    Strings lacks;
    try {
      open_dpdk_driver(driver_);
    } catch (const RunError& error) {
      lacks.emplace_back(error.what());
    }
    if (!Descriptor(socket(AF_PACKET, SOCK_RAW, 0))) {
      lacks.push_back(fmt::format(
          "this process may not send raw packets ({}); run as root, or with CAP_NET_RAW",
          errno_text(errno)));
    }
    FindingKind kind = FindingKind::no_dpdk;
    if (auto problem = huge_page_problem(); !problem.empty()) {
      if (lacks.empty()) kind = FindingKind::no_huge_pages;
      lacks.push_back(std::move(problem));
    }
    try {
      if (lacks.empty()) start_dpdk(driver_, interface_);
      if (lacks.empty() && driver_ == DpdkDriver::mlx5) find_mlx5_port(interface_);
    } catch (const RunError& error) {
      lacks.emplace_back(error.what());
    }
    if (!lacks.empty())
      throw unfit(kind, fmt::format("cannot use DPDK's {} driver: {}", name_of(driver_),
                                    join(lacks, ". Also, ")));
  }

 private:
  static Unsupported unsupported(const std::string& cause) {
    return {ExitStatus::could_not_run, cause};
  }

  UnfitNic unfit(FindingKind kind, const std::string& predicate) const {
    return {RunError(interface_.name + " " + predicate), kind, "it " + predicate};
  }

  void check_gpu_memory() const {
    if (driver_ != DpdkDriver::mlx5) {
      throw unsupported(fmt::format(
          "{} runs on af_packet, which has only host memory; use a NIC of mlx5, or memory host",
          interface_.name));
    }
    if (!uses_memory(settings_, Memory::gpu) || !nic_.gpu.ordinal) return;
    const GpuInfo& gpu = list_gpus().at(*nic_.gpu.ordinal);
    if (gpu.integrated) throw unsupported(gpu.name + " has no GPUDirect RDMA; use memory pinned");
    const Sysfs sysfs;
    if (std::ranges::none_of(gpu_vendor().peer_memory_paths,
                             [&](auto& path) { return sysfs.exists(path); })) {
      throw unfit(FindingKind::no_gpudirect,
                  fmt::format("cannot reach GPU memory through DPDK, which has no dma-buf; load {}",
                              gpu_vendor().peer_memory_module));
    }
    if (!gpu.orders_writes && !gpu.flushes_writes &&
        (settings_.validate || settings_.process.is_set()))
      throw unsupported(gpu.name +
                        " cannot flush a NIC's writes before it reads them; use memory pinned");
  }

  std::string huge_page_problem() const {
    if (driver_ != DpdkDriver::mlx5) return "";
    const auto needed =
        queue_bytes(settings_, interface_.mtu.value_or(RTE_ETHER_MTU)) + spare_huge_pages;
    const auto free = free_huge_page_bytes();
    // A running DPDK has taken its own share already.
    if (free + (started_dpdk_driver() ? spare_huge_pages : 0) >= needed) return "";
    return fmt::format(
        "each rank needs {} of huge pages, and {} are free; reserve {} more of 2MiB for each in "
        "vm.nr_hugepages, on its NIC's NUMA node, or set dpdk_driver to af_packet",
        format_rough_bytes(needed), free > 0 ? format_rough_bytes(free) : "none",
        divide_up(needed - free, 2 * mebibyte));
  }

  const Workload& workload_;
  const WorkloadSettings& settings_ = workload_.settings;
  const ChosenNic& nic_;
  const Interface& interface_;
  DpdkDriver driver_ = dpdk_driver_for(settings_, interface_);
};

}  // namespace

DpdkDriver dpdk_driver_for(const WorkloadSettings& settings, const Interface& interface) {
  if (settings.dpdk.driver != DpdkDriver::automatic) return settings.dpdk.driver;
  return has_mlx5_card(interface) ? DpdkDriver::mlx5 : DpdkDriver::af_packet;
}

std::optional<MacAddress> mac_address_of(const Interface& interface) {
  ifreq request{};
  interface.name.copy(request.ifr_name, IFNAMSIZ - 1);
  const Descriptor probe(socket(AF_INET, SOCK_DGRAM, 0));
  if (ioctl(probe.get(), SIOCGIFHWADDR, &request) != 0) return std::nullopt;
  const auto family = request.ifr_hwaddr.sa_family;
  if (family != ARPHRD_ETHER && family != ARPHRD_LOOPBACK) return std::nullopt;
  MacAddress address{};
  std::memcpy(address.data(), request.ifr_hwaddr.sa_data, address.size());
  return address;
}

QueueNeeds queue_needs(const WorkloadSettings& settings, bool initiator) {
  const std::int64_t message = largest_message(settings);
  const std::int64_t reply = settings.measure == Measure::pingpong  ? message
                             : settings.measure == Measure::latency ? udp_stamp_size
                                                                    : 0;
  return {.largest_sent = initiator ? message : reply,
          .largest_received = initiator ? reply : message,
          // A target may answer all that it has just received.
          .batch = initiator ? settings.batch.value_or(longest_default_list)
                             : PacketQueue::receive_burst,
          .receive_depth = settings.verbs.receive_depth.value_or(usual_receive_depth),
          .held = settings.process.is_set() && !initiator ? settings.process.backlog(message) : 0,
          .memory = memory_at(settings, initiator)};
}

void check_dpdk(const WindowSettings& /*window*/, const Workload& workload, const ChosenNic& nic,
                const DriverWait& /*wait*/) {
  check_interface(workload.settings, nic);
  const DpdkCheck check(workload, nic);
  check.check_frames();
  check.check_driver();
  check.check_host();
}

/// The NIC is not known yet, so this is for mlx5 with jumbo frames.
std::int64_t dpdk_buffer_bytes(const WindowSettings& /*window*/, const WorkloadSettings& settings,
                               std::int64_t /*lanes*/, std::int64_t /*depth*/) {
  return queue_bytes(settings, 9000);
}

}  // namespace fabricmark
