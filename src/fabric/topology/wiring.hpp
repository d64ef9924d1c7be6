#pragma once

// What a topology file says, in the same terms for every format.

#include <map>

#include "base/host_names.hpp"
#include "base/text.hpp"
#include "fabric/topology/run_nic.hpp"

namespace fabricmark {

/// One end of a cable. Its port and address are empty where the file has none.
struct CableEnd {
  std::string name;
  std::string port{};
  std::string address{};

  std::string text() const { return port.empty() ? name : name + ":" + port; }
};

/// The switch port that a NIC is cabled to.
struct Attachment {
  /// An end without a port stands for all NICs of its host.
  CableEnd nic;
  CableEnd switch_port;
  /// This is where the file says so.
  std::string place;
};

/// Cables, each of which a file may list from one end or from both.
class Cables {
 public:
  using Cable = std::pair<CableEnd, CableEnd>;

  /// Throws an InputError if it leads from a port to itself, or contradicts an earlier one.
  void add(const CableEnd& one, const CableEnd& other);
  /// Each cable comes once, in the order of the file.
  const std::vector<Cable>& all() const { return cables_; }

 private:
  std::vector<Cable> cables_;
  /// Positions in `cables_`, by a name and a port, or by both names if no port is known.
  std::map<Strings, std::size_t> positions_;
};

struct Wiring {
  std::vector<Attachment> attachments;
  /// These are only the cables between switches.
  Cables cables;
  /// The ends that were taken for hosts by their likeness to those of the run.
  Strings other_hosts;
  /// What the user should know about how it was read.
  Strings notes;
};

}  // namespace fabricmark
