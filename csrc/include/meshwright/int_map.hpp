// A read-only map between non-negative integers, used inside Topology.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace meshwright::inline v1::detail {

// A plain table when the keys are close together and a sorted list when they are not, so memory
// follows the number of keys and never their size.
class IntMap {
 public:
  // Maps keys[i] to i. Returns the position of a key that repeats an earlier one, or -1.
  std::int32_t assign(std::span<const std::int32_t> keys);
  // Replaces each value v with values[v].
  void translate(std::span<const std::int32_t> values);

  // Returns -1 for an absent key.
  std::int32_t find(std::int64_t key) const noexcept {
    const auto slot = static_cast<std::uint64_t>(key) - static_cast<std::uint64_t>(first_);
    if (slot < table_.size()) return table_[slot];
    const auto found = std::partition_point(sorted_.begin(), sorted_.end(),
                                            [&](const auto& entry) { return entry.first < key; });
    return found != sorted_.end() && found->first == key ? found->second : -1;
  }

  std::int32_t first_key() const noexcept { return first_; }
  // The value of each key from first_key() on, with -1 in the gaps. Empty if the map is sparse.
  std::span<const std::int32_t> table() const noexcept { return table_; }
  std::size_t memory_bytes() const noexcept {
    return table_.capacity() * sizeof(table_[0]) + sorted_.capacity() * sizeof(sorted_[0]);
  }

 private:
  std::int32_t first_ = 0;
  std::vector<std::int32_t> table_;
  std::vector<std::pair<std::int32_t, std::int32_t>> sorted_;
};

}  // namespace meshwright::inline v1::detail
