#include "host/bus_gpus.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "gpu/gpu_backend.hpp"
#include "host/pcie_tree.hpp"

namespace fabricmark {

Strings gpus_on_bus(const Sysfs& sysfs) {
  const GpuVendor& vendor = gpu_vendor();
  Strings headless;
  Strings with_display;
  for (const auto& address : sysfs.entries("bus/pci/devices")) {
    const auto device = "bus/pci/devices/" + address;
    if (sysfs.text(device + "/vendor") != fmt::format("{:#06x}", vendor.pci_vendor) ||
        sysfs.exists(device + "/physfn"))
      continue;
    const std::string driver =
        std::filesystem::path(sysfs.real_path(device + "/driver")).filename();
    if (driver.find("vfio") != std::string::npos || driver == "pci-stub") continue;
    const auto kind = sysfs.text(device + "/class").value_or("").substr(0, 6);
    const bool is_only_the_console =
        sysfs.number(device + "/boot_vga") == 1 && driver != vendor.kernel_module;
    if (kind == "0x0302") headless.push_back(address);
    if (kind == "0x0300" && !is_only_the_console) with_display.push_back(address);
  }
  // Beside 3D controllers, a VGA controller is there for the monitor.
  Strings gpus = headless.empty() ? with_display : headless;
  std::ranges::sort(gpus);
  return gpus;
}

std::vector<EnvironmentRecord> count_gpus(const Sysfs& sysfs, const Strings& in_cuda) {
  const Strings on_bus = gpus_on_bus(sysfs);
  Strings usable = in_cuda;
  if (!on_bus.empty())
    std::erase_if(usable, [&](const auto& each) { return std::ranges::count(on_bus, each) == 0; });
  const auto others = std::ranges::count_if(PcieTree(sysfs).gpus(), [&](const PciFunction& gpu) {
    constexpr unsigned vga = 0x0300;
    return gpu.vendor != gpu_vendor().pci_vendor && gpu.kind != vga &&
           !sysfs.exists("bus/pci/devices/" + gpu.address + "/physfn");
  });
  return {{"", "", "other_gpus_on_bus", std::to_string(others), true},
          {"", "", "gpus_on_bus", std::to_string(on_bus.size()), true},
          {"", "", "gpus_in_cuda", std::to_string(usable.size()), true},
          {"", "", "gpu_addresses_on_bus", join(on_bus), false},
          {"", "", "gpu_addresses_in_cuda", join(usable), false}};
}

std::string why_gpus_are_withheld(std::int64_t gpus) {
  const GpuVendor& vendor = gpu_vendor();
  if (const char* visible = std::getenv(vendor.visibility_variable.c_str());
      visible != nullptr && (gpus == 0 || *visible == 0 || std::ssize(split(visible, ',')) < gpus))
    return fmt::format("{} is \"{}\"", vendor.visibility_variable, visible);
  for (std::int64_t number = 0; number < gpus; ++number) {
    const auto path = vendor.device_file + std::to_string(number);
    // A cgroup refuses with EPERM. Opening the device instead would start the GPU.
    if (access(path.c_str(), R_OK | W_OK) != 0 && (errno == EPERM || errno == EACCES))
      return "the job may not open " + path;
  }
  return "";
}

}  // namespace fabricmark
