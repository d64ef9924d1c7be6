#pragma once

// This folder translates the command lines of doca_perftest and perftest, the peer tools, into
// those of `fabricmark run`. The translations are pure functions.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/ip_address.hpp"
#include "base/text.hpp"

namespace fabricmark {

/// The one declaration of another tool's flag, for parsing, help, the manual and completion.
struct PeerFlag {
  /// The spellings have commas between them, as in "-s,--size".
  std::string spellings;
  /// The placeholder of its value, such as "BYTES" or "bw|lat", is empty for a switch.
  std::string value;
  /// This names our setting, if that takes the same value and nothing else depends on it.
  std::string setting;
  std::string help;
  /// This says why the flag has no effect here, where that deserves a note.
  std::string idle{};
};

/// A flag that we know and refuse.
struct UnsupportedFlag {
  std::string spellings;
  std::string remedy;
};

/// The host on which the command was typed, which the other tools take for the client.
struct Client {
  struct Port {
    std::string device;
    int number = 1;
    std::vector<std::uint16_t> pkeys{};
    /// These are the addresses of its interfaces, and on RoCE its GIDs.
    std::vector<IpAddress> addresses{};
    bool is_roce{};
  };
  std::string host;
  std::vector<Port> ports{};
  /// These are the addresses of all its interfaces.
  std::vector<IpAddress> addresses{};
  /// If set, it looks up the addresses of a name.
  std::function<std::vector<IpAddress>(const std::string&)> resolve{};
};

class PeerArguments;
class NativeCommand;

struct Peer {
  std::string command;
  std::string summary;
  /// Each positional argument is a PeerFlag without dashes.
  std::vector<PeerFlag> words;
  std::vector<PeerFlag> flags;
  std::vector<UnsupportedFlag> unsupported;
  /// Adds all that the flags' `setting` does not say.
  void (*complete)(const PeerArguments&, const Client&, NativeCommand&);
};

Peer doca_peer();
Peer perftest_peer();

/// Returns the peer tools. Each has --dry-run beside its own flags.
std::span<const Peer> peers();

struct Translation {
  /// The arguments begin with "run".
  Strings arguments;
  /// The notes say where our run will not do quite what was asked.
  Strings notes;
  bool dry_run{};
};

/// `arguments` follow the peer's command; those after "--" are ours. Throws an InputError that
/// names the flag as it was typed.
Translation translate(const Peer& peer, const Strings& arguments, const Client& client);

}  // namespace fabricmark
