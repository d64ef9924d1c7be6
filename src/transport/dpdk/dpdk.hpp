// This folder sends UDP over IPv4 through DPDK. This header has DPDK itself: its functions, which
// are opened at run time, and the one instance that a rank starts.
#pragma once

#define ALLOW_EXPERIMENTAL_API
// The other headers of DPDK need this one first.
#include <rte_config.h>
// They would include libbsd's header for functions that we do not call.
#undef RTE_USE_LIBBSD
#include <rte_ethdev.h>
#include <rte_flow.h>

#include "base/library.hpp"
#include "host/nic.hpp"
#include "model/choices.hpp"

namespace fabricmark {

/// DPDK's inline functions would need its symbols at link time, so none of them is called.
struct DpdkFunctions {
  /// A driver's library brings the core libraries with it.
  Library<> library;

  LIBRARY_FUNCTION(library, rte_eal_init);
  LIBRARY_FUNCTION(library, rte_openlog_stream);
  LIBRARY_FUNCTION(library, rte_thread_register);
  LIBRARY_FUNCTION(library, rte_thread_unregister);
  LIBRARY_FUNCTION(library, rte_dev_probe);
  LIBRARY_FUNCTION(library, rte_dev_remove);
  LIBRARY_FUNCTION(library, rte_extmem_register);
  LIBRARY_FUNCTION(library, rte_extmem_unregister);
  LIBRARY_FUNCTION(library, rte_dev_dma_map);
  LIBRARY_FUNCTION(library, rte_dev_dma_unmap);

  LIBRARY_FUNCTION(library, rte_mempool_create_empty);
  LIBRARY_FUNCTION(library, rte_mempool_set_ops_byname);
  LIBRARY_FUNCTION(library, rte_mempool_populate_default);
  LIBRARY_FUNCTION(library, rte_mempool_populate_iova);
  LIBRARY_FUNCTION(library, rte_mempool_obj_iter);
  LIBRARY_FUNCTION(library, rte_mempool_free);
  LIBRARY_FUNCTION(library, rte_pktmbuf_pool_init);
  LIBRARY_FUNCTION(library, rte_pktmbuf_init);
  LIBRARY_FUNCTION(library, rte_pktmbuf_pool_create_extbuf);
  LIBRARY_FUNCTION(library, rte_pktmbuf_free_bulk);

  LIBRARY_FUNCTION(library, rte_eth_dev_get_port_by_name);
  LIBRARY_FUNCTION(library, rte_eth_dev_info_get);
  LIBRARY_FUNCTION(library, rte_eth_dev_configure);
  LIBRARY_FUNCTION(library, rte_eth_rx_queue_setup);
  LIBRARY_FUNCTION(library, rte_eth_tx_queue_setup);
  LIBRARY_FUNCTION(library, rte_eth_dev_start);
  LIBRARY_FUNCTION(library, rte_eth_dev_stop);
  LIBRARY_FUNCTION(library, rte_eth_stats_get);
  LIBRARY_FUNCTION(library, rte_flow_isolate);
  LIBRARY_FUNCTION(library, rte_flow_create);
  LIBRARY_FUNCTION(library, rte_flow_flush);

  /// This has an entry for each port.
  const struct rte_eth_fp_ops* bursts =
      library.require<const struct rte_eth_fp_ops*>("rte_eth_fp_ops");
  const struct rte_mempool_ops_table* pool_kinds =
      library.require<const struct rte_mempool_ops_table*>("rte_mempool_ops_table");

  /// Returns the calling thread's rte_errno.
  int last_error() const { return *library.require<const int*>("per_lcore__rte_errno"); }
};

/// Returns the release whose headers this build had, such as 22.11.
std::string dpdk_release();

/// Opens a driver's library, of that release. Throws a RunError.
Library<> open_dpdk_driver(DpdkDriver driver);

/// Starts DPDK for this process, unless it runs already, with the interface's card if the driver is
/// the NIC's own. It makes no file, and shares nothing with other processes. Throws a RunError.
void start_dpdk(DpdkDriver driver, const Interface& interface);
/// Returns the driver that it was started for, if it was.
std::optional<DpdkDriver> started_dpdk_driver();

/// DPDK must have been started.
const DpdkFunctions& dpdk();

/// Throws a RunError that begins with "cannot" and `attempt`, and has what DPDK has logged.
[[noreturn]] void fail_in_dpdk(int error, std::string_view attempt, std::string_view remedy = "");

/// Most of DPDK's calls return a negative errno.
inline void require_dpdk(int result, std::string_view attempt, std::string_view remedy = "") {
  if (result < 0) fail_in_dpdk(-result, attempt, remedy);
}

}  // namespace fabricmark
