#pragma once

// What a topology file says, in the same terms for every format.

#include <map>

#include "base/host_names.hpp"
#include "base/text.hpp"

namespace fabricmark {

/// One end of a cable. Its port and address are empty where the file has none.
struct CableEnd {
  std::string name;
  std::string port{};
  std::string address{};
};

/// A NIC of the run, by all that a file may call it.
struct RunNic {
  std::string host;
  std::string device;
  std::string alias{};
  std::string address{};
};

/// The switch port that each NIC is cabled to.
class Attachments {
 public:
  /// An end without a port stands for all NICs of its host. `place` is where the file says so.
  void add(const CableEnd& nic, const CableEnd& switch_port, const std::string& place);
  /// Indexes what was added by the hosts' own names. `find` needs it.
  void index(HostNames names);
  /// Finds a NIC's switch port by either name of the device, or else by its address, or else by its
  /// host; null if none fits. Throws an InputError if the file has the NIC on two switches, which
  /// is harmless outside the run.
  const CableEnd* find(const RunNic& nic) const;
  bool empty() const { return added_.empty(); }

 private:
  using HostAnd = std::pair<std::string, std::string>;
  struct Added {
    CableEnd nic;
    CableEnd switch_port;
    std::string place;
  };

  std::string host_key(const std::string& host) const { return lower_case(names_.own_name(host)); }
  void index_one(const CableEnd& nic, const CableEnd& switch_port, const std::string& place);

  std::vector<Added> added_;
  HostNames names_;
  std::map<HostAnd, CableEnd> by_device_;
  std::map<HostAnd, CableEnd> by_address_;
  /// The complaint about each entry of `by_device_` that a later line contradicts.
  std::map<HostAnd, std::string> conflicts_;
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
  Attachments attachments;
  /// These are only the cables between switches.
  Cables cables;
  /// The ends that were taken for hosts by their likeness to those of the run.
  Strings other_hosts;
  /// What the user should know about how it was read.
  Strings notes;
};

}  // namespace fabricmark
