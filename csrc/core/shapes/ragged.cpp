#include "meshwright/ragged.hpp"

#include <algorithm>

#include "base/lengths.hpp"
#include "base/message.hpp"
#include "base/overlap.hpp"
#include "meshwright/shapes.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// The memory that an entry's elements lie in.
std::span<const std::byte> reach_of(const Ragged& batch, std::size_t entry) {
  std::int64_t low = 0, high = batch.item_bytes;
  for (std::size_t at = entry * batch.rank; at < (entry + 1) * batch.rank; ++at) {
    const std::int64_t size = batch.sizes[at];
    if (size == 0) return {};
    if (batch.strides.empty()) {
      high *= size;
    } else if (const std::int64_t span = (size - 1) * batch.strides[at]; span < 0) {
      low += span;
    } else {
      high += span;
    }
  }
  return {batch.data[entry] + low, batch.data[entry] + high};
}

}  // namespace

Ragged Ragged::from_offsets(std::span<const std::byte> values, std::span<const std::int64_t> shape,
                            std::int64_t item_bytes, std::span<const std::int64_t> offsets) {
  if (shape.empty() || item_bytes < 1)
    refuse("bad_shape", "the values need at least one axis, and elements of at least one byte");
  if (values.size() % item_bytes != 0)
    refuse("length_mismatch", values.size(), " bytes do not make elements of ", item_bytes);
  check_same_length("the values and their shape", values.size() / item_bytes,
                    count_elements(shape));
  Ragged batch{.rank = shape.size(), .item_bytes = item_bytes, .memory = values};
  std::vector<std::int64_t> lengths = offsets_to_lengths(offsets, shape[0]);
  const std::int64_t step =
      values.empty() ? 0 : std::ssize(values) / item_bytes / shape[0] * item_bytes;
  batch.data.resize(lengths.size());
  for (std::size_t i = 0; i < lengths.size(); ++i)
    batch.data[i] = values.data() + offsets[i] * step;
  if (batch.rank == 1) {
    batch.sizes = std::move(lengths);
    return batch;
  }
  batch.sizes.reserve(lengths.size() * batch.rank);
  for (const std::int64_t length : lengths) {
    batch.sizes.push_back(length);
    for (const std::int64_t size : shape.subspan(1)) batch.sizes.push_back(size);
  }
  return batch;
}

std::vector<std::int64_t> Ragged::largest() const {
  std::vector<std::int64_t> found(rank);
  for (std::size_t d = 0; d < rank; ++d) {
    std::int64_t most = 0;
    for (std::size_t at = d; at < sizes.size(); at += rank) most = std::max(most, sizes[at]);
    found[d] = most;
  }
  return found;
}

bool Ragged::overlaps(std::span<const std::byte> other) const {
  if (!memory.empty()) return overlap(memory, other);
  check_same_length("sizes", sizes.size(), data.size() * rank);
  if (!strides.empty()) check_same_length("strides", strides.size(), sizes.size());
  for (std::size_t entry = 0; entry < data.size(); ++entry) {
    if (overlap(reach_of(*this, entry), other)) return true;
  }
  return false;
}

}  // namespace meshwright::inline v1
