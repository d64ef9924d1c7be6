#pragma once

// What may be said of a cable and its ends beside names and ports. The columns of a CSV and the
// attributes of a graph have the same keys.

#include "fabric/topology/wiring.hpp"

namespace fabricmark {

/// Each key is followed by what else a heading may call it.
const std::vector<Strings>& keys_of_ends();
const std::vector<Strings>& keys_of_cables();

/// What is known, by key.
StringMap details_of(const CableEnd& end);
StringMap details_of(const ListedCable& cable);

/// Reads the details in one file. Only a bad address is refused, with an InputError without a
/// place, since a column may hold anything.
class DetailReader {
 public:
  /// Splits an end such as "node1 mlx5_0", port 1, into its host and device.
  CableEnd read_end(const std::string& name, const std::string& port, const StringMap& details,
                    const std::string& place);
  ListedCable read_cable(CableEnd one, CableEnd other, const StringMap& details,
                         const std::string& place);
  /// Notes the values that were not understood.
  void add_notes(Strings& notes) const;

 private:
  template <class Parse>
  auto read(const StringMap& details, const std::string& key, const std::string& place,
            const Parse& parse);

  /// The first complaint about each key.
  StringMap complaints_;
};

}  // namespace fabricmark
