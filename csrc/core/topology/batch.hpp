// Plumbing between the batch calls and the int32 kernels.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "kernels/kernels.hpp"
#include "meshwright/topology.hpp"

namespace meshwright::inline v1::detail {

inline constexpr std::size_t kRunLength = 2048;  // Small enough to stay in the first-level cache.

// For a layout whose packed_coords is not empty.
inline PackedTable packed_table(const Layout& layout) {
  return {layout.packed_coords, layout.row_by_id.first_key(),
          layout.affine ? &layout.geometry : nullptr};
}

// Returns `values` as int32, using `buffer` if they are wider. A value that does not fit becomes
// negative, which no id or coordinate is.
template <typename Int>
std::span<const std::int32_t> as_int32(std::span<const Int> values, std::int32_t* buffer) {
  if constexpr (std::is_same_v<Int, std::int32_t>) {
    return values;
  } else {
    kernels().narrow(values, buffer);
    return {buffer, values.size()};
  }
}

// Calls visit(offset, run) on successive runs of int32 values until one call returns false. Runs
// of int64 input, and all runs if kShortRuns is set, have at most kRunLength values.
template <bool kShortRuns = false, typename Int, typename Visit>
bool for_int32_runs(std::span<const Int> values, Visit visit) {
  if constexpr (std::is_same_v<Int, std::int32_t> && !kShortRuns) {
    return visit(0, values);
  } else {
    alignas(32) std::int32_t buffer[kRunLength];
    for (std::size_t at = 0; at < values.size(); at += kRunLength) {
      const auto run = values.subspan(at, std::min(kRunLength, values.size() - at));
      if (!visit(at, as_int32(run, buffer))) return false;
    }
    return true;
  }
}

// Calls write(target), which may throw. Up to Topology::kStagedRows values, the target is a buffer
// that is copied to `out` on success.
template <typename Write>
void write_staged(std::span<std::int32_t> out, Write write) {
  constexpr std::size_t kOnStack = 4096;
  if (out.size() > Topology::kStagedRows) return write(out.data());
  alignas(32) std::int32_t stack[kOnStack];
  const auto heap =
      out.size() > kOnStack ? std::make_unique_for_overwrite<std::int32_t[]>(out.size()) : nullptr;
  std::int32_t* const target = heap ? heap.get() : stack;
  write(target);
  std::copy_n(target, out.size(), out.data());
}

}  // namespace meshwright::inline v1::detail
