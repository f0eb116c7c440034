#include "mesh/partition.hpp"

#include <algorithm>
#include <numeric>

#include "base/message.hpp"
#include "mesh/checks.hpp"

namespace meshwright::inline v1::detail {
namespace {

// The offset of every position that these axes reach from the first, in row-major order.
std::vector<std::int32_t> offsets_along(std::span<const std::int64_t> sizes,
                                        std::span<const std::int32_t> axes) {
  std::vector<std::int32_t> offsets{0};
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    std::int64_t stride = 1;
    for (const std::int64_t size : sizes.subspan(*axis + 1)) stride *= size;
    const std::size_t inside = offsets.size();
    offsets.resize(inside * sizes[*axis]);
    for (std::size_t i = inside; i < offsets.size(); ++i)
      offsets[i] = static_cast<std::int32_t>(offsets[i - inside] + stride);
  }
  return offsets;
}

std::vector<std::int64_t> checked_slice_shape(std::int64_t count,
                                              std::span<const std::int64_t> shape,
                                              std::vector<std::int64_t> spans) {
  bool divides = spans.size() == shape.size();
  std::int64_t total = 1;
  for (std::size_t axis = 0; divides && axis < shape.size(); ++axis) {
    divides = spans[axis] > 0 && shape[axis] % spans[axis] == 0;
    if (divides) total *= spans[axis];
  }
  if (!divides || total != count) {
    refuse("slices_do_not_divide", "the axes of ", tuple_text(shape), " cannot span ",
           tuple_text(spans), " slices; each count must divide its axis, and all multiply to ",
           count);
  }
  return spans;
}

}  // namespace

std::vector<std::int32_t> Partition::gather(std::span<const std::int32_t> values) const {
  std::vector<std::int32_t> gathered(values.size());
  std::int32_t* next = gathered.data();
  for (const std::int32_t start : starts) {
    for (const std::int32_t offset : offsets) *next++ = values[start + offset];
  }
  return gathered;
}

Partition along_axes(std::span<const std::int64_t> sizes, std::span<const std::int32_t> axes) {
  std::vector<std::int32_t> others;
  for (std::int32_t axis = 0; axis < std::ssize(sizes); ++axis) {
    if (std::ranges::count(axes, axis) == 0) others.push_back(axis);
  }
  return {.starts = offsets_along(sizes, others), .offsets = offsets_along(sizes, axes)};
}

// Each axis is split in two, and a block is then what lies along the inner halves.
Partition into_blocks(std::span<const std::int64_t> outer, std::span<const std::int64_t> inner) {
  std::vector<std::int64_t> halves;
  std::vector<std::int32_t> inner_halves;
  for (std::int32_t axis = 0; axis < std::ssize(outer); ++axis) {
    halves.push_back(outer[axis]);
    halves.push_back(inner[axis]);
    inner_halves.push_back(2 * axis + 1);
  }
  return along_axes(halves, inner_halves);
}

std::vector<std::int64_t> deal_slices(std::int64_t count, std::span<const std::int64_t> shape,
                                      std::span<const std::string> names,
                                      std::optional<std::vector<std::int32_t>> across,
                                      std::vector<std::int64_t> counts) {
  if (!counts.empty()) return checked_slice_shape(count, shape, std::move(counts));
  if (!across) {
    across.emplace();
    const auto first = std::ranges::find_if(shape, [](std::int64_t size) { return size > 1; });
    if (first != shape.end()) across->push_back(static_cast<std::int32_t>(first - shape.begin()));
  }
  std::vector<std::int64_t> spans(shape.size(), 1);
  std::int64_t left = count;
  for (const std::int32_t axis : *across) {
    check_axis(axis, shape.size());
    const std::int64_t taken = std::gcd(left, shape[axis] / spans[axis]);
    spans[axis] *= taken;
    left /= taken;
  }
  if (left > 1) {
    std::vector<std::string> allowed;
    for (const std::int32_t axis : *across)
      allowed.push_back(concat(quote(names[axis]), ": ", shape[axis]));
    refuse("slices_do_not_divide", count,
           " slices cannot be shared among the axes that may cross them, {", join(allowed, ", "),
           "}; name others with `across`");
  }
  return spans;
}

}  // namespace meshwright::inline v1::detail
