#include "fabric/topology/topology.hpp"

#include <set>

#include "fuzzing.hpp"
#include "text/text_file.hpp"

void fabricmark::try_input(const std::string& text) {
  const RunNic nic{"gpu01", "mlx5_0", "ib0", "192.0.2.1"};
  const auto topology = if_accepted([&] {
    return parse_topology({{"topology", plain_text("topology", text)}}, {{nic}});
  });
  if (!topology) return;
  if (const auto row = topology->rows[0])
    require(!topology->map.nics.at(*row).switch_name.empty(), "a NIC's cable leads to a switch");
  std::set<Strings> rows;
  for (const CableRecord& it : topology->map.cables)
    require(rows.insert({it.from, it.port, it.address, it.to, it.to_port, it.to_address}).second,
            "no row repeats");
  for (const CableRecord& it : topology->map.cables)
    require(rows.contains({it.to, it.to_port, it.to_address, it.from, it.port, it.address}),
            "each row has its reverse");
}
