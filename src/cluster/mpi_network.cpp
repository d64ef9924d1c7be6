#include "cluster/mpi_network.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <mpi.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>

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

/// Whether anybody has set this parameter of Open MPI, even to its default. The tool interface
/// gives only the value, so the source comes from Open MPI's own function, which takes the same
/// index.
bool is_set(const char* parameter) {
  using GetValue = int(int index, const void* value, int* source, const char** file);
  auto* get_value = reinterpret_cast<GetValue*>(dlsym(RTLD_DEFAULT, "mca_base_var_get_value"));
  constexpr int from_default = 0;
  int index = 0;
  int source = from_default;
  if (get_value && MPI_T_cvar_get_index(parameter, &index) == MPI_SUCCESS)
    get_value(index, nullptr, &source, nullptr);
  return source != from_default;
}

/// A list to include, beside anybody's list to exclude, would turn MPI's TCP off. A child asks,
/// because MPI's tool interface loads every plugin, and some of those hook signals and allocation.
bool interfaces_are_chosen(Nanos patience) {
  if (any_set({"OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_btl_tcp_if_exclude"})) return true;
  constexpr int chosen = 100;
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child == 0) {
    // A plugin that hangs here hangs again when MPI starts, which reports it.
    alarm(patience / second + 1);
    int granted = 0;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &granted);
    _exit(is_set("btl_tcp_if_include") || is_set("btl_tcp_if_exclude") ? chosen : 0);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && WEXITSTATUS(status) == chosen;
}

}  // namespace

void prefer_management_network(const LauncherEnvironment& launch, Nanos patience) {
  if (!any_set({"OMPI_MCA_pml", "OMPI_MCA_mtl"})) {
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", own_transports(), 0);
    setenv("OMPI_MCA_osc", "^ucx", 0);
    setenv("OMPI_MCA_coll", "^hcoll,ucc", 0);
  }
  if (!launch.spans_hosts || interfaces_are_chosen(patience)) return;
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
