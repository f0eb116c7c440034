#include <algorithm>
#include <numeric>

#include "base/lengths.hpp"
#include "base/message.hpp"
#include "base/numbers.hpp"
#include "meshwright/traversal.hpp"
#include "topology/describe.hpp"
#include "traversal/torus.hpp"

namespace meshwright::inline v1 {

using namespace detail;

DegradedSlice::DegradedSlice(Topology topology, std::span<const Chip> chips,
                             std::span<const Link> links)
    : topology_(std::move(topology)),
      chips_(chips.begin(), chips.end()),
      neighbors_(Torus(topology_.geometry()).neighbor_table()) {
  const Geometry& box = topology_.geometry();
  const auto index_of = [&](const Chip& chip) {
    const WideCoord at{chip[0], chip[1], chip[2], 0};
    if (box.cell(at) < 0) {
      fail(Fault::kCoordinate, "coord_out_of_bounds", "a failure is at ",
           describe_bad_coord(box, at));
    }
    return box.cell(at) / box.devices_per_chip;
  };
  failed_.assign(neighbors_.size(), true);
  for (const Coord& at : topology_.coords()) failed_[index_of(chip_of(at))] = false;
  for (const Chip& chip : chips) failed_[index_of(chip)] = true;
  for (const auto& [a, b] : links) {
    const std::int32_t from = index_of(a), to = index_of(b);
    if (hop_distance(box, a, b) != 1) {
      refuse("no_such_link", "no link joins the chips ", tuple_text(a), " and ", tuple_text(b));
    }
    std::ranges::replace(neighbors_[from], to, -1);
    std::ranges::replace(neighbors_[to], from, -1);
    links_.push_back({std::min(a, b), std::max(a, b)});
  }
  sort_unique(chips_);
  sort_unique(links_);
  for (auto& row : neighbors_) {
    std::ranges::replace_if(row, [&](std::int32_t next) { return next >= 0 && failed_[next]; }, -1);
  }
}

std::int32_t DegradedSlice::chip_index(std::int64_t id) const {
  const Geometry& box = topology_.geometry();
  return box.cell(widen(topology_.id_to_coord(id))) / box.devices_per_chip;
}

std::size_t DegradedSlice::search(std::int32_t source, std::vector<std::int32_t>& distances) const {
  if (failed_[source]) return 0;
  std::vector<std::int32_t> queue{source};
  distances[source] = 0;
  for (std::size_t head = 0; head < queue.size(); ++head) {
    const std::int32_t chip = queue[head];
    for (const std::int32_t next : neighbors_[chip]) {
      if (next < 0 || distances[next] >= 0) continue;
      distances[next] = distances[chip] + 1;
      queue.push_back(next);
    }
  }
  return queue.size();
}

std::vector<std::int32_t> DegradedSlice::hop_distances(std::span<const std::int64_t> a,
                                                       std::span<const std::int64_t> b) const {
  check_same_length("hop_distances", a.size(), b.size());
  topology_.check_ids("hop_distances: a_ids", a);
  topology_.check_ids("hop_distances: b_ids", b);
  std::vector<std::pair<std::int32_t, std::size_t>> by_source;
  by_source.reserve(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) by_source.emplace_back(chip_index(a[i]), i);
  std::ranges::sort(by_source);
  std::vector<std::int32_t> result(a.size()), distances;
  std::int32_t searched = -1;
  for (const auto& [source, i] : by_source) {
    if (source != searched) {
      distances.assign(failed_.size(), -1);
      search(source, distances);
      searched = source;
    }
    result[i] = distances[chip_index(b[i])];
  }
  return result;
}

std::vector<Chip> DegradedSlice::route(std::int64_t a, std::int64_t b) const {
  const Torus torus(topology_.geometry());
  std::int32_t at = chip_index(a);
  std::vector<std::int32_t> remaining(failed_.size(), -1);
  search(chip_index(b), remaining);
  std::vector<Chip> chips;
  for (std::int32_t left = remaining[at]; left >= 0; --left) {
    chips.push_back(torus.absolute(torus.chip(at)));
    if (left == 0) break;
    at = *std::ranges::find_if(neighbors_[at], [&](std::int32_t next) {
      return next >= 0 && remaining[next] == left - 1;
    });
  }
  return chips;
}

template <typename Wanted>
std::vector<std::int32_t> DegradedSlice::ids_on(Wanted wanted) const {
  std::vector<std::int32_t> ids;
  for (const std::int32_t id : topology_.ids()) {
    if (wanted(chip_index(id))) ids.push_back(id);
  }
  std::ranges::sort(ids);
  return ids;
}

std::vector<std::int32_t> DegradedSlice::failed_ids() const {
  return ids_on([&](std::int32_t chip) { return failed_[chip]; });
}

std::vector<std::int32_t> DegradedSlice::cut_off_ids() const {
  std::vector<std::int32_t> distances(failed_.size(), -1);
  std::int32_t root = 0;
  std::size_t largest = 0;
  for (std::int32_t chip = 0; chip < std::ssize(failed_); ++chip) {
    if (const std::size_t size = distances[chip] < 0 ? search(chip, distances) : 0;
        size > largest) {
      largest = size;
      root = chip;
    }
  }
  std::ranges::fill(distances, -1);
  search(root, distances);
  return ids_on([&](std::int32_t chip) { return !failed_[chip] && distances[chip] < 0; });
}

}  // namespace meshwright::inline v1
