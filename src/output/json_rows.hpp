#pragma once

#include <nlohmann/json.hpp>

#include "output/rows.hpp"

namespace fabricmark {

using OrderedJson = nlohmann::ordered_json;

OrderedJson to_json(const Row& row);

template <Tabular Record>
OrderedJson to_json(const std::vector<Record>& records, std::string_view first = {},
                    std::string_view last = {}) {
  OrderedJson list = OrderedJson::array();
  for (const auto& record : records) list.push_back(to_json(row_of(record, first, last)));
  return list;
}

std::string dump(const OrderedJson& value);

}  // namespace fabricmark
