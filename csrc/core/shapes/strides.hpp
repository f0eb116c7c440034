// The strides of packed arrays.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace meshwright::inline v1::detail {

// Sets the bytes from one index to the next along each dimension.
inline void packed_strides(std::span<const std::int64_t> sizes, std::int64_t item_bytes,
                           std::vector<std::int64_t>& strides) {
  strides.resize(sizes.size());
  for (std::size_t d = sizes.size(); d-- > 0;) {
    strides[d] = item_bytes;
    item_bytes *= sizes[d];
  }
}

}  // namespace meshwright::inline v1::detail
