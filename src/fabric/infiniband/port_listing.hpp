#pragma once

// The ports that a dump lists, in a form that all tools share. A reader passes over lines that are
// not its tool's, such as a shell's prompt. Each cable is listed from both ends, so a line that is
// lost in this way is missed at the other end.

#include "base/error.hpp"
#include "fabric/infiniband/dump_text.hpp"
#include "fabric/infiniband/subnet_map.hpp"

namespace fabricmark {

enum class NodeType : std::int8_t { switch_node, adapter, router };

struct ListedEnd {
  NodeType type{};
  /// It is a switch's GUID, or that of the port of another node.
  std::uint64_t guid{};
  int port{};
  int lid{};
  std::string description{};
};

/// A line for a port, or for a switch as a whole, whose port is then 0.
struct ListedPort {
  /// Its position in the dump's lines.
  std::size_t line{};
  ListedEnd near{};
  /// It is empty if the port has no cable.
  std::optional<ListedEnd> far{};
  LinkRate rate{};
  /// How many ports a switch has, where the line says so.
  int switch_ports{};
  /// The dump has no lines for adapters, so this is the only line of the cable.
  bool is_listed_once{};
};

struct PortListing {
  /// The command that writes the whole of such a dump.
  std::string tool;
  std::vector<ListedPort> ports{};
  Strings notes{};
};

/// Each of these gives no ports for a text that has no line of its format.
PortListing read_ibnetdiscover_blocks(const DumpText& dump);
PortListing read_ibnetdiscover_ports(const DumpText& dump);
PortListing read_iblinkinfo(const DumpText& dump);

/// Throws the InputError for a line whose cable is not listed from its other end.
[[noreturn]] void refuse_lone_end(const DumpText& dump, const PortListing& listing,
                                  const ListedPort& port);

/// Checks that the two lines of each cable agree, and adds the cables.
void add_listing(const DumpText& dump, const PortListing& listing, SubnetMapBuilder& builder);

/// Calls `step`, and gives its complaint about a contradiction a place and a remedy.
template <class Step>
void add_from_line(const std::string& place, Step&& step) {
  try {
    step();
  } catch (const InputError& error) {
    throw InputError(place + ": " + error.what() +
                     "; give only dumps that were taken at one time, and leave them unchanged");
  }
}

}  // namespace fabricmark
