#include "meshwright/int_map.hpp"

namespace meshwright::inline v1::detail {

std::int32_t IntMap::assign(std::span<const std::int32_t> keys) {
  *this = {};
  if (keys.empty()) return -1;
  std::int32_t low = keys[0], high = keys[0];
  for (const std::int32_t key : keys) {
    low = std::min(low, key);
    high = std::max(high, key);
  }
  first_ = low;
  const auto count = static_cast<std::int32_t>(keys.size());
  const std::int64_t range = std::int64_t{high} - low + 1;
  if (range <= 8 * std::int64_t{count} + 4096) {
    table_.assign(range, -1);
    for (std::int32_t i = 0; i < count; ++i) {
      std::int32_t& slot = table_[keys[i] - low];
      if (slot >= 0) return i;
      slot = i;
    }
    return -1;
  }
  sorted_.reserve(count);
  for (std::int32_t i = 0; i < count; ++i) sorted_.emplace_back(keys[i], i);
  std::ranges::sort(sorted_);
  const auto twin = std::ranges::adjacent_find(sorted_, {}, [](auto entry) { return entry.first; });
  return twin == sorted_.end() ? -1 : (twin + 1)->second;
}

void IntMap::translate(std::span<const std::int32_t> values) {
  for (std::int32_t& value : table_) {
    if (value >= 0) value = values[value];
  }
  for (auto& entry : sorted_) entry.second = values[entry.second];
}

}  // namespace meshwright::inline v1::detail
