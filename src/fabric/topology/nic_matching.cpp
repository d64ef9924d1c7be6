#include "fabric/topology/nic_matching.hpp"

#include <algorithm>
#include <set>

#include "fabric/topology/names.hpp"

namespace fabricmark {
namespace {

using HostAndKey = std::pair<std::string, std::string>;
using RowList = std::vector<std::size_t>;

template <class Key>
const RowList& rows_under(const std::map<Key, RowList>& index, const Key& key) {
  static const RowList none;
  const auto found = index.find(key);
  return found != index.end() ? found->second : none;
}

bool ids_differ(const std::string& one, const std::string& other) {
  return !one.empty() && !other.empty() && is_guid(one) == is_guid(other) && one != other;
}

class NicMatcher {
 public:
  NicMatcher(const FabricMap& map, std::vector<RunNic> nics, HostNames names)
      : rows_(map.nics), nics_(std::move(nics)), names_(std::move(names)), found_(nics_.size()) {
    std::map<std::string, std::set<HostAndKey>> holders;
    for (const RunNic& nic : nics_) {
      names_.add(nic.host);
      holders[nic.mac].emplace(nic.host,
                               std::min(nic.device, nic.alias.empty() ? nic.device : nic.alias));
      devices_[nic.host].insert(nic.device);
    }
    for (RunNic& nic : nics_) {
      // The members of a bond have one MAC address, and so may virtual NICs.
      nic.mac = holders[nic.mac].size() == 1 ? hardware_id(nic.mac).value_or("") : "";
      nic.guid = hardware_id(nic.guid).value_or("");
    }
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const NicPortRecord& it = rows_[row];
      const auto host = names_.own_name(it.host);
      if (!it.id.empty()) by_id_[it.id].push_back(row);
      if (!it.address.empty()) by_address_[{host, it.address}].push_back(row);
      if (!it.device.empty() || it.address.empty())
        by_device_[{host, device_key(it.device, it.port)}].push_back(row);
    }
  }

  /// For each NIC, the rows that may be its own, all of which are on one switch.
  std::vector<RowList> match() {
    for (std::size_t rank = 0; rank < nics_.size(); ++rank) match_by_id(rank);
    const auto by_id = std::ranges::count_if(found_, [](auto& rows) { return !rows.empty(); });
    std::vector<std::pair<std::size_t, RowList>> replaced_cards;
    for (std::size_t rank = 0; rank < nics_.size(); ++rank) {
      if (!found_[rank].empty()) continue;
      RowList rows = rows_by_name(nics_[rank]);
      if (rows.empty()) continue;
      if (!has_other_id(nics_[rank], rows_[rows[0]])) {
        found_[rank] = std::move(rows);
      } else if (!misnamed_hosts_.contains(nics_[rank].host) && !rows_[rows[0]].device.empty()) {
        replaced_cards.emplace_back(rank, std::move(rows));
      }
    }
    // Where most ids differ, the map is of other hardware with the same names.
    if (std::ssize(replaced_cards) <= by_id) {
      for (auto& [rank, rows] : replaced_cards) found_[rank] = std::move(rows);
    }
    return std::move(found_);
  }

 private:
  static bool has_other_id(const RunNic& nic, const NicPortRecord& row) {
    return ids_differ(nic.guid, row.id) || ids_differ(nic.mac, row.id);
  }

  void match_by_id(std::size_t rank) {
    const RunNic& nic = nics_[rank];
    for (const auto& id : {nic.guid, nic.mac}) {
      const RowList& rows = rows_under(by_id_, id);
      if (rows.size() != 1) continue;
      found_[rank] = rows;
      owners_.emplace(rows[0], rank);
      const NicPortRecord& row = rows_[rows[0]];
      const auto host = names_.own_name(row.host);
      const auto key = device_key(row.device, row.port);
      const auto is_renumbered = [&](const std::string& device) {
        return form_of(device_key(device)) == form_of(key) && device_key(device) != key;
      };
      if (host != nic.host || is_renumbered(nic.device) || is_renumbered(nic.alias))
        misnamed_hosts_.insert({host, nic.host});
      return;
    }
  }

  /// Whether an id has shown the row to be that of another NIC.
  bool is_anothers(std::size_t row, const RunNic& nic) const {
    const auto owner = owners_.find(row);
    if (owner == owners_.end()) return false;
    const RunNic& other = nics_[owner->second];
    return other.host != nic.host || (other.device != nic.alias && other.alias != nic.device);
  }

  RowList rows_by_name(const RunNic& nic) const {
    const RowList* rows = &rows_under(by_device_, {nic.host, device_key(nic.device)});
    if (rows->empty() && !nic.alias.empty())
      rows = &rows_under(by_device_, {nic.host, device_key(nic.alias)});
    for (const auto& host : {nic.host, std::string()}) {
      if (rows->empty()) rows = &rows_under(by_address_, {host, nic.address});
    }
    if (rows->empty()) rows = &rows_under(by_device_, {nic.host, ""});
    if (rows->empty()) return {};
    const NicPortRecord& first = rows_[rows->front()];
    // A row that has an id but no device is one NIC, and may be any of its host's.
    if (first.device.empty() && first.address.empty() && !first.id.empty() &&
        devices_.at(nic.host).size() > 1)
      return {};
    const bool is_clear = std::ranges::all_of(*rows, [&](std::size_t row) {
      return rows_[row].switch_name == first.switch_name && rows_[row].id == first.id &&
             !is_anothers(row, nic);
    });
    return is_clear ? *rows : RowList();
  }

  const std::vector<NicPortRecord>& rows_;
  std::vector<RunNic> nics_;
  HostNames names_;
  std::vector<RowList> found_;
  std::map<std::string, std::set<std::string>> devices_;
  std::map<std::string, RowList> by_id_;
  std::map<HostAndKey, RowList> by_device_;
  std::map<HostAndKey, RowList> by_address_;
  /// The rank that has each row by its id.
  std::map<std::size_t, std::size_t> owners_;
  /// An id has shown that the map's names for these hosts or their devices are not the run's.
  std::set<std::string> misnamed_hosts_;
};

bool is_whole_host(const NicPortRecord& row) {
  return row.device.empty() && row.id.empty() && row.address.empty();
}

}  // namespace

NicRows match_nics(FabricMap& map, const std::vector<RunNic>& nics, const HostNames& names) {
  for (NicPortRecord& row : map.nics) row.rank.reset();
  const std::vector<RowList> found = NicMatcher(map, nics, names).match();
  std::vector<std::vector<std::size_t>> ranks_by_row(map.nics.size());
  std::vector<bool> is_used(map.nics.size());
  for (std::size_t rank = 0; rank < nics.size(); ++rank) {
    if (found[rank].empty()) continue;
    const std::size_t first = found[rank][0];
    ranks_by_row[first].push_back(rank);
    for (const std::size_t row : found[rank]) {
      is_used[row] = true;
      // Of several ports on one switch, any may be the NIC's.
      if (map.nics[row].switch_port != map.nics[first].switch_port)
        map.nics[first].switch_port.clear();
    }
  }
  NicRows rows(nics.size());
  std::vector<NicPortRecord> matched;
  for (std::size_t row = 0; row < map.nics.size(); ++row) {
    if (!is_used[row]) matched.push_back(map.nics[row]);
    std::map<std::string, std::size_t> made;
    for (const std::size_t rank : ranks_by_row[row]) {
      const RunNic& nic = nics[rank];
      const auto [position, is_new] =
          made.emplace(is_whole_host(map.nics[row]) ? nic.device : "", matched.size());
      rows[rank] = position->second;
      if (!is_new) continue;
      NicPortRecord& own = matched.emplace_back(map.nics[row]);
      own.host = nic.host;
      own.device = nic.device;
      own.rank = static_cast<Rank>(rank);
    }
  }
  map.nics = std::move(matched);
  return rows;
}

NicRows pair_nics(const FabricMap& found, const FabricMap& plan) {
  HostNames hosts;
  for (const NicPortRecord& nic : found.nics) {
    if (!nic.host.empty()) hosts.add(nic.host);
  }
  NicRows rows(plan.nics.size());
  std::vector<bool> is_taken(found.nics.size());
  // Pairs the rows that are alone with their key, in both maps.
  const auto pair_by = [&](const auto& key_of) {
    std::map<HostAndKey, std::pair<RowList, RowList>> sides;
    for (std::size_t row = 0; row < plan.nics.size(); ++row)
      sides[key_of(plan.nics[row])].first.push_back(row);
    for (std::size_t row = 0; row < found.nics.size(); ++row)
      sides[key_of(found.nics[row])].second.push_back(row);
    for (const auto& [key, both] : sides) {
      if (key.second.empty() || both.first.size() != 1 || both.second.size() != 1) continue;
      const std::size_t planned = both.first[0];
      const std::size_t seen = both.second[0];
      if (rows[planned] || is_taken[seen]) continue;
      rows[planned] = seen;
      is_taken[seen] = true;
    }
  };
  pair_by([](const NicPortRecord& nic) {
    return HostAndKey("", nic.rank ? std::to_string(*nic.rank) : "");
  });
  pair_by([](const NicPortRecord& nic) { return HostAndKey("", nic.id); });
  // The names of the run's NICs have had their turn in `match_nics`.
  pair_by([&](const NicPortRecord& nic) {
    if (nic.host.empty() || nic.rank) return HostAndKey();
    return HostAndKey(hosts.own_name(nic.host), device_key(nic.device, nic.port));
  });
  return rows;
}

}  // namespace fabricmark
