#include "host/counter_meanings.hpp"

#include <cctype>
#include <map>
#include <span>

namespace fabricmark {
namespace {

/// The names are separated by commas, and # stands for any number.
struct Names {
  Meaning meaning;
  std::string_view list;
};

constexpr auto port_names = std::to_array<Names>({
    {Meaning::tx_bytes, "port_xmit_data"},
    {Meaning::rx_bytes, "port_rcv_data"},
    {Meaning::link_down, "link_downed"},
    {Meaning::link_error,
     "symbol_error, link_error_recovery, local_link_integrity_errors, port_rcv_errors, "
     "port_rcv_remote_physical_errors"},
    {Meaning::nic_drop, "excessive_buffer_overrun_errors"},
    {Meaning::discard,
     "port_xmit_discards, port_xmit_constraint_errors, port_rcv_constraint_errors, "
     "port_rcv_switch_relay_errors, VL#_dropped"},
    {Meaning::credit_wait, "port_xmit_wait"},
});

// In each list: mlx5, bnxt_re, irdma, rxe, ionic.
constexpr auto hardware_names = std::to_array<Names>({
    {Meaning::tx_bytes, "tx_bytes, ip#OutOctets, tx_rdma_ucast_bytes"},
    {Meaning::rx_bytes, "rx_bytes, ip#InOctets, rx_rdma_ucast_bytes"},
    {Meaning::link_down, "link_downed"},
    {Meaning::icrc, "rx_icrc_encapsulated, rx_roce_errors"},
    {Meaning::nic_drop, "rx_roce_discards, ip#InDiscards, rx_rdma_mtu_discard_pkts"},
    {Meaning::discard, "tx_roce_discards"},
    {Meaning::retries_exhausted,
     "req_transport_retries_exceeded, req_rnr_retries_exceeded, max_retry_exceeded, "
     "retry_exceeded_err, retry_rnr_exceeded_err, req_tx_retry_excd_err"},
    {Meaning::retransmit,
     "local_ack_timeout_err, roce_adp_retrans, roce_adp_retrans_to, duplicate_request, "
     "to_retransmits, dup_req, RetransSegs, tcpRetransSegs, completer_retry_err, "
     "tx_rdma_retx_pkts, tx_rdma_ack_timeout, resp_rx_dup_request"},
    {Meaning::sequence_error,
     "out_of_sequence, packet_seq_err, implied_nak_seq_err, oos_drop_count, seq_err_naks_rcvd, "
     "out_of_seq_request, rcvd_seq_err, req_rx_pkt_seq_err, req_rx_impl_nak_seq_err, "
     "resp_rx_outouf_seq, resp_tx_pkt_seq_err"},
    {Meaning::rnr,
     "out_of_buffer, rnr_nak_retry_err, rx_out_of_buffer, rnr_naks_rcvd, RNR sent, RNR received, "
     "send_rnr_err, rcvd_rnr_err, resp_rx_outof_buf, req_rx_rnr_retry_err, resp_tx_rnr_retry_err"},
    {Meaning::ecn, "np_ecn_marked_roce_packets, rx_ecn_marked_pkts, RxECNMrkd, rx_rdma_ecn_pkts"},
    {Meaning::cnp_sent, "np_cnp_sent, tx_cnp_pkts, np_cnp_pkts, cnpSent, tx_rdma_cnp_pkts"},
    {Meaning::cnp_received,
     "rp_cnp_handled, rp_cnp_ignored, rx_cnp_pkts, cnpHandled, cnpIgnored, rx_rdma_cnp_pkts"},
    {Meaning::none, "ack_deferred"},
});

// In each list: mlx5, bnxt_en, ice, ionic.
constexpr auto ethtool_names = std::to_array<Names>({
    {Meaning::link_down, "link_down_events_phy, link_down_events"},
    {Meaning::link_error,
     "rx_crc_errors_phy, rx_symbol_err_phy, rx_fcs_err_frames, rx_crc_errors.nic, "
     "frames_rx_bad_fcs"},
    {Meaning::fec_uncorrected, "rx_pcs_symbol_err_phy, rx_fec_uncorrectable_blocks"},
    {Meaning::fec_corrected, "rx_corrected_bits_phy, rx_err_lane_#_phy, rx_fec_corrected_blocks"},
    {Meaning::nic_drop,
     "rx_out_of_buffer, rx_discards_phy, rx_prio#_discards, rx_prio#_buf_discard, "
     "rx_prio#_cong_discard, rx_total_discard_pkts, rx_discard_packets_cos#, rx_dropped.nic, "
     "frames_rx_dropped, hw_rx_dropped, hw_rx_over_errors"},
    {Meaning::discard, "tx_discards_phy, tx_queue_dropped, tx_total_discard_pkts, hw_tx_dropped"},
    {Meaning::pause_received,
     "rx_pause_ctrl_phy, rx_global_pause, rx_global_pause_duration, rx_prio#_pause, "
     "rx_prio#_pause_duration, rx_pause_frames, rx_pfc_frames, rx_pfc_ena_frames_pri#, "
     "link_xoff_rx.nic, rx_priority_#_xoff.nic, frames_rx_pause, frames_rx_pripause"},
    {Meaning::pause_sent,
     "tx_pause_ctrl_phy, tx_global_pause, tx_global_pause_duration, tx_prio#_pause, "
     "tx_prio#_pause_duration, tx_pause_frames, tx_pfc_frames, tx_pfc_ena_frames_pri#, "
     "link_xoff_tx.nic, tx_priority_#_xoff.nic, frames_tx_pause, frames_tx_pripause"},
    {Meaning::ecn, "rx_ecn_mark, rx_prio#_marked"},
});

constexpr auto interface_names = std::to_array<Names>({
    {Meaning::tx_bytes, "tx_bytes"},
    {Meaning::rx_bytes, "rx_bytes"},
    {Meaning::link_down, "carrier_down_count"},
    {Meaning::link_error, "rx_crc_errors, rx_frame_errors, tx_carrier_errors"},
    {Meaning::nic_drop, "rx_missed_errors, rx_fifo_errors, rx_over_errors, rx_dropped"},
    {Meaning::discard, "tx_dropped, tx_fifo_errors"},
});

using Dictionary = std::map<std::string, Meaning>;

Dictionary dictionary_of(std::span<const Names> table) {
  Dictionary words;
  for (const auto& [meaning, list] : table) {
    for (const auto& name : split(list, ',')) words[name] = meaning;
  }
  return words;
}

std::string without_numbers(std::string_view name) {
  std::string shape;
  for (const char c : name) {
    if (std::isdigit(static_cast<unsigned char>(c)) == 0) {
      shape += c;
    } else if (!shape.ends_with('#')) {
      shape += '#';
    }
  }
  return shape;
}

bool sounds_like_error(std::string_view name) {
  const auto text = lower_case(name);
  const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
  return has("_err") || has("error") || has("drop") || has("discard");
}

}  // namespace

Meaning meaning_of(CounterSource source, std::string_view name) {
  static const std::map<CounterSource, Dictionary> by_source{
      {CounterSource::port, dictionary_of(port_names)},
      {CounterSource::hardware, dictionary_of(hardware_names)},
      {CounterSource::ethtool, dictionary_of(ethtool_names)},
      {CounterSource::interface, dictionary_of(interface_names)}};
  const Dictionary& words = by_source.at(source);
  if (const auto found = words.find(without_numbers(name)); found != words.end())
    return found->second;
  return sounds_like_error(name) ? Meaning::other_error : Meaning::none;
}

bool counts_one_queue(std::string_view name) {
  constexpr std::array prefixes{"rx#_", "tx#_",    "ch#_",     "rx-#.",       "tx-#.",
                                "[#]:", "queue_#", "qos_tx#_", "rx_queue_#_", "tx_queue_#_"};
  const auto shape = without_numbers(name);
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](const char* prefix) { return shape.starts_with(prefix); });
}

}  // namespace fabricmark
