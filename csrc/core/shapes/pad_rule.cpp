// How a batch's bounds are chosen, and what happens to an entry that is over them.
#include <algorithm>
#include <limits>

#include "base/lengths.hpp"
#include "base/message.hpp"
#include "base/numbers.hpp"
#include "meshwright/ragged.hpp"
#include "shapes/strides.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

template <typename T>
void check_entries(const PerDimension<T>& given, std::size_t rank, std::string_view what) {
  if (given.is_complete && given.values.size() != rank)
    refuse("mixed_ranks", what, " has ", given.values.size(), " entries for rank ", rank);
}

std::int64_t bound_for(const Bound& rule, std::int64_t largest) {
  if (const auto* const buckets = std::get_if<Buckets>(&rule)) {
    // An entry that is over the last bucket is then cut, or named by check_sizes().
    return buckets->round_up(std::min(largest, buckets->sizes().back()));
  }
  const auto* const fixed = std::get_if<std::int64_t>(&rule);
  if (fixed == nullptr) return largest;
  if (*fixed < 0) refuse("bad_number", "each bound is ", *fixed, "; it must be at least 0");
  return *fixed;
}

// A result beyond int64 saturates, so the limit on the array's size refuses it.
std::int64_t round_up_to(std::int64_t multiple, std::int64_t size) {
  constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();
  if (multiple < 1) refuse("bad_number", "multiple is ", multiple, "; it must be at least 1");
  const std::int64_t count = ceil_div(size, multiple);
  return count > kLargest / multiple ? kLargest : count * multiple;
}

// An entry that is cut along an inner dimension is no longer packed.
void spell_out_strides(Ragged& batch) {
  std::vector<std::int64_t> row;
  for (std::size_t at = 0; at < batch.sizes.size(); at += batch.rank) {
    packed_strides(std::span(batch.sizes).subspan(at, batch.rank), batch.item_bytes, row);
    for (const std::int64_t stride : row) batch.strides.push_back(stride);
  }
}

void cut_to(Ragged& batch, std::span<const std::int64_t> bounds) {
  if (batch.rank > 1 && batch.strides.empty()) spell_out_strides(batch);
  for (std::size_t d = 0; d < batch.rank; ++d) {
    for (std::size_t at = d; at < batch.sizes.size(); at += batch.rank)
      batch.sizes[at] = std::min(batch.sizes[at], bounds[d]);
  }
}

}  // namespace

PaddedLayout PadRule::fit(Ragged& batch) const {
  if (batch.rank > kMaxRaggedRank)
    fail(Fault::kLimit, "too_many_dims", "entries have at most ", kMaxRaggedRank, " dimensions");
  check_same_length("sizes", batch.sizes.size(), batch.data.size() * batch.rank);
  check_entries(bounds, batch.rank, "bounds");
  check_entries(multiples, batch.rank, "multiple");
  const std::vector<std::int64_t> largest = batch.largest();
  PaddedLayout layout{.count = std::ssize(batch.data),
                      .bounds = largest,
                      .item_bytes = batch.item_bytes,
                      .pad_left = pad_left};
  for (std::size_t d = 0; d < batch.rank; ++d) {
    std::int64_t& bound = layout.bounds[d];
    if (d < bounds.values.size()) bound = bound_for(bounds.values[d], bound);
    if (d < multiples.values.size()) bound = round_up_to(multiples.values[d], bound);
  }
  layout.total_bytes();  // Throws past the limit.
  if (std::ranges::equal(largest, layout.bounds, std::less_equal())) return layout;
  if (truncate) cut_to(batch, layout.bounds);
  check_sizes(layout, batch.sizes);
  return layout;
}

}  // namespace meshwright::inline v1
