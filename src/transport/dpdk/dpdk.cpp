#include "transport/dpdk/dpdk.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <mutex>

#include "base/owned.hpp"

namespace fabricmark {
namespace {

/// The last that DPDK has logged. Its interrupt thread may write too.
class DpdkLog {
 public:
  FILE* open() {
    const auto write = [](void* log, const char* text, std::size_t size) {
      static_cast<DpdkLog*>(log)->add({text, size});
      return static_cast<ssize_t>(size);
    };
    return fopencookie(this, "w", {.write = write});
  }

  std::string take() {
    const std::lock_guard guard(mutex_);
    return join(std::exchange(lines_, {}), "; ");
  }

 private:
  void add(std::string_view text) {
    constexpr std::size_t most_lines = 3;
    const std::lock_guard guard(mutex_);
    // We cause these complaints ourselves.
    if (text.find("/dev/null") != text.npos || text.find("runtime directory") != text.npos) return;
    for (const std::string& line : split_lines(std::string(text))) lines_.push_back(line);
    while (lines_.size() > most_lines) lines_.erase(lines_.begin());
  }

  std::mutex mutex_;
  Strings lines_;
};

/// It is never destroyed, since DPDK's threads outlive the program's static objects.
struct DpdkInstance {
  DpdkFunctions functions;
  DpdkDriver driver;
  DpdkLog log{};
  /// DPDK can be started only once, so a failure stays.
  std::string failure{};
};

DpdkInstance* dpdk_instance = nullptr;

/// Each November's release begins a new ABI, which has the number of the coming year.
std::string dpdk_library_name(std::string_view part) {
  return fmt::format("librte_{}.so.{}", part, RTE_VER_YEAR + (RTE_VER_MONTH >= 11 ? 1 : 0));
}

Library<> open_dpdk_part(std::string_view part) {
  return Library<>(
      dpdk_library_name(part).c_str(),
      fmt::format("install it from DPDK {}, the release that this build needs", dpdk_release()));
}

Strings eal_arguments(DpdkDriver driver, const Interface& interface) {
  Strings words{"fabricmark", "--no-telemetry", "--iova-mode=va", "--log-level=warning",
                fmt::format("--lcores=0@{}", sched_getcpu())};
  if (driver == DpdkDriver::mlx5) {
    // The CPU could not copy a short packet from GPU memory into its descriptor.
    words.insert(words.end(),
                 {"--in-memory", "-a", interface.slot.pci_address + ",txq_inline_max=0"});
  } else {
    words.insert(words.end(), {"--no-huge", "-m", "64", "--no-shconf", "--no-pci"});
  }
  // It would open every subfunction of the host, unless told to leave that bus alone.
  if (dlopen(dpdk_library_name("bus_auxiliary").c_str(), RTLD_NOW) != nullptr)
    words.insert(words.end(), {"-a", "auxiliary:"});
  return words;
}

void start_eal(DpdkInstance& instance, Strings words) {
  // It pins the calling thread.
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  // It would leave an empty folder there. It does without one that it cannot make, but logs that.
  const char* const variable = "RUNTIME_DIRECTORY";
  const char* const set = std::getenv(variable);
  const std::string before = set != nullptr ? set : "";
  setenv(variable, "/dev/null", 1);
  const ScopeExit restore([&] {
    sched_setaffinity(0, sizeof cores, &cores);
    before.empty() ? unsetenv(variable) : setenv(variable, before.c_str(), 1);
  });

  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  instance.functions.rte_openlog_stream(instance.log.open());
  if (instance.functions.rte_eal_init(static_cast<int>(arguments.size()), arguments.data()) < 0)
    fail_in_dpdk(instance.functions.last_error(), "start DPDK");
}

}  // namespace

std::string dpdk_release() { return fmt::format("{}.{:02}", RTE_VER_YEAR, RTE_VER_MONTH); }

Library<> open_dpdk_driver(DpdkDriver driver) {
  Library<> library = open_dpdk_part(fmt::format("net_{}", name_of(driver)));
  open_dpdk_part("mempool_ring");
  return library;
}

void start_dpdk(DpdkDriver driver, const Interface& interface) {
  if (dpdk_instance == nullptr) {
    dpdk_instance = new DpdkInstance{{open_dpdk_driver(driver)}, driver};
    try {
      start_eal(*dpdk_instance, eal_arguments(driver, interface));
    } catch (const RunError& error) {
      dpdk_instance->failure = error.what();
    }
  }
  if (!dpdk_instance->failure.empty()) throw RunError(dpdk_instance->failure);
}

std::optional<DpdkDriver> started_dpdk_driver() {
  return dpdk_instance != nullptr ? std::optional(dpdk_instance->driver) : std::nullopt;
}

const DpdkFunctions& dpdk() { return dpdk_instance->functions; }

void fail_in_dpdk(int error, std::string_view attempt, std::string_view remedy) {
  const std::string log = dpdk_instance->log.take();
  throw RunError(fmt::format("cannot {}: {}{}{}{}", attempt, errno_text(error),
                             log.empty() ? "" : " (DPDK logged: " + log + ")",
                             remedy.empty() ? "" : "; ", remedy));
}

}  // namespace fabricmark
