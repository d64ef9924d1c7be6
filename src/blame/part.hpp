#pragma once

#include "blame/nic_side.hpp"
#include "fabric/fabric.hpp"
#include "model/findings.hpp"

namespace fabricmark {

/// Something that can be at fault, by its numbers in one Fabric.
struct Part {
  PartKind kind = PartKind::cluster;
  /// This is a rank, or the number of a host, rail, switch or link.
  int index{};
  Direction direction = Direction::both;
  /// This is the far end of a path or stretch. Uplinks that no trace shows have `unseen` here.
  int peer{};

  static constexpr int unseen = 1;

  /// All that crosses it suffers from its fault. The others hide a fault somewhere inside them.
  bool is_indivisible() const {
    return kind == PartKind::nic || kind == PartKind::host || kind == PartKind::link ||
           kind == PartKind::whole_switch;
  }
  bool is_on_a_host() const { return kind == PartKind::nic || kind == PartKind::host; }

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the ordering's 0 for a pointer
  auto operator<=>(const Part&) const = default;
};

/// Says whether it is a NIC or host that `parts` has, in whichever direction.
bool is_among(const Part& part, const std::vector<Part>& parts);
/// Returns the end of the path that lies in this NIC or host.
NicSide own_side(const Fabric& fabric, const Part& part, const KeyedPath& path);
/// Appends the links, switches and uplinks that a route crosses.
void add_fabric_parts(const Fabric& fabric, const Route& route, std::vector<Part>& parts);
/// Returns all the parts that the data of a path crosses.
std::vector<Part> parts_on(const Fabric& fabric, const KeyedPath& path);

/// Returns a finding that has only the columns which say what part it is about.
Finding finding_about(const Fabric& fabric, const Part& part);
/// This is the reverse of `finding_about`. It gives nullopt if the fabric has no such part.
std::optional<Part> part_named_by(const Fabric& fabric, const Finding& finding);

/// Returns the name that the tables of verdicts use, such as "gpu017:mlx5_4" or "rail 3".
std::string part_name(const Finding& finding);

}  // namespace fabricmark
