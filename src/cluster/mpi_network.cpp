#include "cluster/mpi_network.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "base/text.hpp"
#include "host/machine.hpp"

namespace fabricmark {
namespace {

// Open MPI 5 renamed shared memory, and does not know the old name in this list.
#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5
constexpr const char* own_transports = "self,sm,tcp";
#else
constexpr const char* own_transports = "self,vader,tcp";
#endif

bool any_set(std::initializer_list<const char*> variables) {
  return std::any_of(variables.begin(), variables.end(),
                     [](const char* name) { return !environment(name).empty(); });
}

/// Where Open MPI looks. It cannot be asked without reading its variables for good.
Strings parameter_files() {
  Strings files{environment("HOME") + "/.openmpi/mca-params.conf"};
  Strings folders{"/etc/openmpi", "/etc/openmpi-x86_64", "/etc/openmpi-aarch64",
                  environment("OPAL_PREFIX") + "/etc"};
  if (Dl_info library{}; dladdr(dlsym(RTLD_NEXT, "MPI_Init"), &library) != 0) {
    const std::string path = library.dli_fname;
    folders.push_back(path.substr(0, path.rfind('/')) + "/../etc");
  }
  for (const auto& folder : folders) files.push_back(folder + "/openmpi-mca-params.conf");
  for (const char* name : {"OMPI_MCA_mca_base_param_files", "OMPI_MCA_mca_param_files"}) {
    for (const auto& file : split(environment(name), ',')) files.push_back(file);
  }
  return files;
}

/// A list to include, beside anybody's list to exclude, would turn MPI's TCP off.
bool interfaces_are_chosen() {
  if (any_set({"OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_btl_tcp_if_exclude"})) return true;
  for (const auto& path : parameter_files()) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      if (trim(line).starts_with("btl_tcp_if_")) return true;
    }
  }
  return false;
}

}  // namespace

void prefer_management_network(const Launch& launch) {
  if (!any_set({"OMPI_MCA_pml", "OMPI_MCA_mtl"})) {
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", own_transports, 0);
    setenv("OMPI_MCA_osc", "^ucx", 0);
    setenv("OMPI_MCA_coll", "^hcoll,ucc", 0);
  }
  if (!launch.spans_hosts || interfaces_are_chosen()) return;
  const auto interface = management_interface();
  if (!interface.empty()) setenv("OMPI_MCA_btl_tcp_if_include", interface.c_str(), 0);
}

std::string describe_mpi() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  Strings parts{split(split(text.data(), '\n')[0], ',')[0]};
  for (const std::string name : {"pml", "btl", "btl_tcp_if_include", "btl_tcp_if_exclude"}) {
    const auto value = environment(("OMPI_MCA_" + name).c_str());
    if (!value.empty()) parts.push_back(fmt::format("{}={}", name, value));
  }
  return join(parts, " ");
}

}  // namespace fabricmark
