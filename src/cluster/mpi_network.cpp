#include "cluster/mpi_network.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/text.hpp"
#include "host/machine.hpp"

namespace fabricmark {
namespace {

std::string library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return split(split(text.data(), '\n')[0], ',')[0];
}

/// Open MPI 5 renamed shared memory, and does not know the old name in this list. One build runs
/// with either, so the headers cannot tell.
const char* own_transports() {
  return natural_less(library_version(), "Open MPI v5") ? "self,vader,tcp" : "self,sm,tcp";
}

bool any_set(std::initializer_list<const char*> variables) {
  return std::any_of(variables.begin(), variables.end(),
                     [](const char* name) { return !environment(name).empty(); });
}

/// Where Open MPI looks. It cannot be asked without reading its variables for good.
Strings parameter_files() {
  Strings files{environment("HOME") + "/.openmpi/mca-params.conf"};
  Strings folders{"/etc/openmpi", "/etc/openmpi-x86_64", "/etc/openmpi-aarch64",
                  environment("OPAL_PREFIX") + "/etc"};
  if (const auto prefix = mpi_prefix(); !prefix.empty()) folders.push_back(prefix + "/etc");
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

void prefer_management_network(const LauncherEnvironment& launch) {
  if (!any_set({"OMPI_MCA_pml", "OMPI_MCA_mtl"})) {
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", own_transports(), 0);
    setenv("OMPI_MCA_osc", "^ucx", 0);
    setenv("OMPI_MCA_coll", "^hcoll,ucc", 0);
  }
  if (!launch.spans_hosts || interfaces_are_chosen()) return;
  const auto interface = management_interface();
  if (!interface.empty()) setenv("OMPI_MCA_btl_tcp_if_include", interface.c_str(), 0);
}

std::string mpi_prefix() {
  Dl_info library{};
  if (dladdr(dlsym(RTLD_NEXT, "MPI_Init"), &library) == 0) return "";
  return std::filesystem::path(library.dli_fname).lexically_normal().parent_path().parent_path();
}

std::string describe_mpi() {
  Strings parts{library_version()};
  for (const std::string name : {"pml", "btl", "btl_tcp_if_include", "btl_tcp_if_exclude"}) {
    const auto value = environment(("OMPI_MCA_" + name).c_str());
    if (!value.empty()) parts.push_back(fmt::format("{}={}", name, value));
  }
  return join(parts, " ");
}

}  // namespace fabricmark
