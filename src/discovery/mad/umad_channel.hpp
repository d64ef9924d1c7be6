#pragma once

#include <map>
#include <string>

#include "discovery/mad/queries.hpp"

namespace fabricmark {

enum class Management : std::int8_t { subnet, performance };

struct UmadPort {
  std::string device;
  int number{};
};

/// Returns the port that serves that kind of management. A ConnectX-8 has a device of its own for
/// subnet management.
UmadPort umad_port_for(Management management, const std::string& device, int port);

/// A channel through /dev/infiniband/umad*. Opening it may throw SubnetRefused.
class UmadChannel final : public MadChannel {
 public:
  UmadChannel(Management management, const std::string& device, int port);
  UmadChannel(const UmadChannel&) = delete;
  UmadChannel& operator=(const UmadChannel&) = delete;
  ~UmadChannel() override { close(); }

  int port_number() const { return port_.number; }
  std::size_t window() const override {
    return management_ == Management::subnet ? subnet_mads_in_flight : performance_mads_in_flight;
  }
  bool send(std::uint32_t id, const ib_portid_t& address, MadQuery query, Nanos timeout) override;
  std::optional<Arrival> receive(Nanos patience) override;

 private:
  void close();

  const MadLibraries& libraries_ = mad_libraries();
  Management management_;
  UmadPort port_;
  int descriptor_ = -1;
  /// The agent of each management class.
  std::map<int, int> agents_;
};

}  // namespace fabricmark
