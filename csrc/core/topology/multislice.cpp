#include "meshwright/multislice.hpp"

#include <algorithm>

#include "base/message.hpp"

namespace meshwright::inline v1 {

using namespace detail;

MultiSlice::MultiSlice(std::vector<Topology> slices) : slices_(std::move(slices)) {
  if (slices_.empty()) refuse("bad_slices", "there must be at least one slice");
  if (slices_.size() == 1) return;
  for (std::int32_t slice = 0; slice < std::ssize(slices_); ++slice) add_runs(slice);
  std::ranges::sort(runs_, {}, &Run::first);
  for (std::size_t i = 1; i < runs_.size(); ++i) {
    if (runs_[i].first <= runs_[i - 1].last)
      refuse("duplicate_id", "two slices have a device with id ", runs_[i].first);
  }
}

void MultiSlice::add_runs(std::int32_t slice) {
  const Topology& part = slices_[slice];
  if (part.layout().affine) {
    runs_.push_back({part.cell_to_id(0), part.cell_to_id(part.num_devices() - 1), slice});
    return;
  }
  std::vector<std::int32_t> ids(part.ids().begin(), part.ids().end());
  std::ranges::sort(ids);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i == 0 || ids[i] != ids[i - 1] + 1) runs_.push_back({.first = ids[i], .slice = slice});
    runs_.back().last = ids[i];
  }
}

std::int64_t MultiSlice::num_devices() const noexcept {
  std::int64_t total = 0;
  for (const Topology& part : slices_) total += part.num_devices();
  return total;
}

std::int32_t MultiSlice::find_slice(std::int64_t id) const noexcept {
  if (slices_.size() == 1) return slices_[0].find_row(id) < 0 ? -1 : 0;
  const auto run = std::ranges::partition_point(runs_, [&](const Run& r) { return r.last < id; });
  return run != runs_.end() && run->first <= id ? run->slice : -1;
}

std::int32_t MultiSlice::id_to_slice(std::int64_t id) const {
  const std::int32_t slice = find_slice(id);
  if (slice < 0) fail(Fault::kCoordinate, "unknown_id", "no slice has a device with id ", id);
  return slice;
}

}  // namespace meshwright::inline v1
