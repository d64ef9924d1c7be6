#pragma once

// Findings, the parts that they name and the observations that they rest on. Each record is a table
// of the result file, under `verdicts/`.

#include <string>
#include <vector>

#include "model/finding_kinds.hpp"
#include "model/paths.hpp"

namespace fabricmark {

/// The outcome of a check, limit, case or run. A run is never skipped.
enum class Verdict : std::int8_t { pass, warn, fail, incomplete, skipped };
constexpr auto names_of(Verdict) {
  return std::to_array<std::string_view>({"pass", "warn", "fail", "incomplete", "skipped"});
}
/// Having no result is worse than any result.
constexpr bool is_worse(Verdict verdict, Verdict than) {
  using enum Verdict;
  constexpr std::array best_first{pass, warn, fail, incomplete, skipped};
  return place_in(best_first, verdict) > place_in(best_first, than);
}
constexpr void worsen(Verdict& verdict, Verdict to) {
  if (is_worse(to, verdict)) verdict = to;
}

/// What a finding can name. `uplinks` are those of a switch, a `link` is one direction of a cable
/// between switches, and a `stretch` is whatever lies between two switches.
enum class PartKind : std::int8_t {
  nic,
  host,
  rail,
  path,
  uplinks,
  cluster,
  whole_switch,
  link,
  stretch
};
constexpr auto names_of(PartKind) {
  return std::to_array<std::string_view>(
      {"nic", "host", "rail", "path", "uplinks", "cluster", "switch", "link", "stretch"});
}

/// What a finding rests on. Only `direct` and `experiment` can make a part faulty.
enum class Proof : std::int8_t {
  /// The finding rests on a counter, a setting, wrong bytes or an absence, and needs no retest.
  direct,
  /// The symptom came again in a retest, and followed the part.
  experiment,
  /// The symptom was seen, and no experiment has tied it to the part.
  none
};
constexpr auto names_of(Proof) {
  return std::to_array<std::string_view>({"direct", "experiment", "none"});
}

/// The columns by which a row says which finding it belongs to.
template <class R>
constexpr auto finding_columns() {
  return std::tuple{case_column<R>(),
                    column("finding", &R::finding, "", "the finding's `number` in that case")};
}

/// A part that the evidence of a finding fits as well as the one that it names.
struct AlternativeRecord {
  std::int32_t case_id{};
  std::int32_t finding{};
  PartKind part{};
  std::string name;
  std::string host;

  static constexpr const char* table = "verdicts/alternatives";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = AlternativeRecord;
    return std::tuple_cat(finding_columns<R>(),
                          std::tuple{column("part", &R::part, "", "what kind of part it is"),
                                     column("name", &R::name, "", "its name"),
                                     column("host", &R::host, "", "its host, if it has one")});
  }
};

/// One queue pair or socket in one window, as evidence for a finding.
struct ObservationRecord {
  std::int32_t case_id{};
  std::int32_t finding{};
  std::int32_t window{};
  Rank transmitter{};
  Rank receiver{};
  std::int32_t src_port{};
  std::int32_t dst_port{};
  bool through{};
  bool retest{};
  bool alone{};
  FindingKind symptom{};
  std::optional<double> figure;
  std::optional<double> loss;
  std::string route;

  static constexpr const char* table = "verdicts/observations";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = ObservationRecord;
    return std::tuple_cat(
        finding_columns<R>(),
        std::tuple{window_column<R>(),
                   column("transmitter", &R::transmitter, "", "rank that the data left"),
                   column("receiver", &R::receiver, "", "rank that it was meant for")},
        port_columns<R>(),
        std::tuple{
            column("through", &R::through, "",
                   "it went through the part; if not, one or both of the same NICs went around it"),
            column("retest", &R::retest, "", "its window was a retest"),
            column("alone", &R::alone, "",
                   "no other flow of ours was on its hosts, or on a link that it may have crossed"),
            column("symptom", &R::symptom, "", "what was wrong with it; `none` if nothing"),
            column("figure", &R::figure, "", "its goodput in Gb/s, or its median latency in us"),
            column("loss", &R::loss, "", "the share of its packets that was lost"),
            column("route", &R::route, "", "the switches that it is known to have crossed")});
  }
};

struct Finding {
  std::optional<std::int32_t> case_id;
  FindingKind kind{};
  std::string host;
  std::string device;
  Direction direction{};
  std::string evidence;
  std::string next_step;
  Verdict severity = Verdict::warn;
  PartKind part{};
  std::string peer_host;
  std::string peer_device;
  std::optional<std::int32_t> rail;
  std::string switch_name;
  std::string alternatives;
  std::optional<double> measured;
  std::optional<double> expected;
  std::string unit;
  std::string partners;
  std::string counters;
  std::string differences;
  std::string identity;
  std::string found_utc;
  std::string reproduce;
  std::int32_t number{};
  Proof proof{};
  std::string port;
  std::string peer_switch;
  std::string peer_port;
  std::string gpu;
  std::string peer_gpu;
  std::string leaf_ranks;

  // These are tables of their own.
  std::vector<AlternativeRecord> alternative_rows;
  std::vector<ObservationRecord> observations;

  /// Whether the finding says beyond doubt that its part is faulty.
  bool accuses() const {
    return severity == Verdict::fail && proof != Proof::none && alternatives.empty() &&
           !is_about_an_unmeasured_nic();
  }
  bool is_about_an_unmeasured_nic() const {
    return info_of(kind).group == FindingGroup::unmeasured;
  }

  static constexpr const char* table = "verdicts/findings";
  static constexpr auto columns() {
    using R = Finding;
    return std::tuple{
        column("case", &R::case_id, "", "row of `cases`; null if it concerns the whole run"),
        column("kind", &R::kind, "", "what is wrong"),
        column("host", &R::host, "", "the part's host; for a path, the transmitter's"),
        column("device", &R::device, "", "the part's NIC"),
        column("direction", &R::direction, "", "of the data, as the part sees it"),
        column("evidence", &R::evidence, "", "what shows it"),
        column("next_step", &R::next_step, "", "what to do"),
        column("severity", &R::severity, "", "warn or fail").since(3),
        column("part", &R::part, "", "what kind of part is named").since(3),
        column("peer_host", &R::peer_host, "", "a path's receiving host").since(3),
        column("peer_device", &R::peer_device, "", "a path's receiving NIC").since(3),
        column("rail", &R::rail, "", "of a NIC, or the rail that is named").since(3),
        column("switch", &R::switch_name, "",
               "a NIC's switch and port, the switch that is named, or a link's sending end")
            .since(3),
        column("alternatives", &R::alternatives, "",
               "parts that the evidence fits as well; if not empty, the finding is ambiguous")
            .since(3),
        column("measured", &R::measured, "", "the part's figure, in `unit`").since(3),
        column("expected", &R::expected, "", "what it should have been").since(3),
        column("unit", &R::unit, "", "of the two figures").since(3),
        column("partners", &R::partners, "", "the endpoints that it was tried with").since(3),
        column("counters", &R::counters, "", "its error and congestion counters that moved")
            .since(3),
        column("differences", &R::differences, "", "how its set-up differs from its peers'")
            .since(3),
        column("identity", &R::identity, "", "serial, PCI address, GUID and firmware, as known")
            .since(3),
        column("found_utc", &R::found_utc, "", "when it was last seen, in ISO 8601").since(3),
        column("reproduce", &R::reproduce, "", "commands of another tool that show it, one a line")
            .since(3),
        column("number", &R::number, "", "its place among its case's findings, from 0").since(4),
        column("proof", &R::proof, "", "what it rests on; with `none`, the part is only suspected")
            .since(4),
        column("port", &R::port, "", "the port at a link's sending end, where known").since(4),
        column("peer_switch", &R::peer_switch, "", "the receiving end of a link or stretch")
            .since(4),
        column("peer_port", &R::peer_port, "", "its port, or else the address that it answers from")
            .since(4),
        column("gpu", &R::gpu, "", "the host's GPU that is meant, or that the data left").since(4),
        column("peer_gpu", &R::peer_gpu, "", "the other end of a link between GPUs").since(4),
        column("leaf_ranks", &R::leaf_ranks, "", "the endpoints on a switch that traffic has named")
            .since(4),
    };
  }
};

}  // namespace fabricmark
