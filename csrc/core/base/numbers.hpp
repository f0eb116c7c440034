// Small pieces of integer arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace meshwright::inline v1::detail {

// For a >= 0 and b > 0. Cannot overflow.
template <typename Int>
constexpr Int ceil_div(Int a, Int b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

template <typename T>
void sort_unique(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

// A stable sort for a handful of values, which is far less code than std::stable_sort.
void sort_few(auto& values, auto key) {
  for (std::size_t next = 1; next < values.size(); ++next) {
    for (std::size_t at = next; at > 0 && key(values[at]) < key(values[at - 1]); --at)
      std::swap(values[at], values[at - 1]);
  }
}

// Without the POPCNT instruction, std::popcount is a library call.
inline int count_bits(std::uint64_t bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return static_cast<int>(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}

// Ascending, for n >= 1.
inline std::vector<std::int32_t> divisors(std::int32_t n) {
  std::vector<std::int32_t> found;
  for (std::int32_t d = 1; d <= n / d; ++d) {
    if (n % d != 0) continue;
    found.push_back(d);
    if (d != n / d) found.push_back(n / d);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace meshwright::inline v1::detail
