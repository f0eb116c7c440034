#include "placement/hosts.hpp"

#include <algorithm>
#include <numeric>

#include "base/message.hpp"
#include "base/numbers.hpp"
#include "mesh/partition.hpp"
#include "topology/describe.hpp"

namespace meshwright::inline v1::detail {
namespace {

constexpr std::size_t kMostSkewAxes = 10;

// Each host's positions, ascending, or nothing if some have more than others.
std::optional<Groups> positions_by_host(std::span<const std::int32_t> hosts) {
  std::vector<std::int64_t> keys(hosts.size());
  for (std::size_t at = 0; at < hosts.size(); ++at)
    keys[at] = std::int64_t{hosts[at]} << 32 | static_cast<std::int64_t>(at);
  std::ranges::sort(keys);
  const auto size = static_cast<std::size_t>(std::ranges::count(hosts, hosts[0]));
  if (hosts.size() % size != 0) return std::nullopt;
  std::vector<std::int32_t> positions(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (i > 0 && (keys[i] >> 32 == keys[i - 1] >> 32) == (i % size == 0)) return std::nullopt;
    positions[i] = static_cast<std::int32_t>(keys[i]);
  }
  return Groups(size, std::move(positions));
}

// What each member's index along an axis adds to its position.
using Shadow = std::vector<std::int32_t>;

std::vector<Shadow> shadows_of(std::span<const std::int64_t> shape, const Groups& held) {
  std::vector<Shadow> shadows;
  std::int32_t stride = 1;
  for (auto size = shape.rbegin(); size != shape.rend(); ++size) {
    if (*size == 1) continue;
    const auto span = static_cast<std::int32_t>(stride * *size);
    Shadow& shadow = shadows.emplace_back(held.members().begin(), held.members().end());
    for (std::int32_t& position : shadow) position = position % span / stride * stride;
    stride = span;
  }
  return shadows;
}

// How many places of a shadow each host has, or 0 unless all have equally many, and any two the
// same or none in common.
std::size_t places_per_host(const Shadow& shadow, const Groups& held) {
  const std::ptrdiff_t host_size = std::ssize(held[0]);
  std::vector<std::int32_t> owner(shadow.size(), -1), places;
  std::size_t count = 0;
  for (auto first = shadow.begin(); first != shadow.end(); first += host_size) {
    places.assign(first, first + host_size);
    sort_unique(places);
    if (count != 0 && places.size() != count) return 0;
    count = places.size();
    // A set of places is known by its lowest.
    const std::int32_t expected = owner[places[0]] < 0 ? -1 : places[0];
    for (const std::int32_t place : places) {
      if (std::exchange(owner[place], places[0]) != expected) return 0;
    }
  }
  return count;
}

}  // namespace

bool are_uniform(std::span<const std::int64_t> shape, std::span<const std::int32_t> hosts) {
  const std::optional<Groups> held = positions_by_host(hosts);
  if (!held) return false;
  // An axis on which each host has one index cannot make a set of axes fail.
  std::vector<Shadow> varying;
  std::size_t product = 1;
  for (Shadow& shadow : shadows_of(shape, *held)) {
    const std::size_t places = places_per_host(shadow, *held);
    if (places == 0) return false;
    if (places > 1) varying.push_back(std::move(shadow));
    product *= places;
  }
  // Each host has every combination of its indices, so sets of axes follow from single ones.
  if (product == held->size()) return true;
  if (varying.size() > kMostSkewAxes) return false;
  for (unsigned subset = 1; subset + 1 < 1U << varying.size(); ++subset) {
    Shadow joint(hosts.size());
    for (std::size_t axis = 0; axis < varying.size(); ++axis) {
      if ((subset >> axis & 1) == 0) continue;
      for (std::size_t i = 0; i < joint.size(); ++i) joint[i] += varying[axis][i];
    }
    if (places_per_host(joint, *held) == 0) return false;
  }
  return true;
}

std::size_t count_blocks(std::span<const std::int64_t> shape, std::span<const std::int32_t> hosts) {
  const std::optional<Groups> held = positions_by_host(hosts);
  if (!held) return 0;
  std::vector<std::int64_t> volumes(held->count(), 1);
  std::int64_t stride = 1;
  for (auto size = shape.rbegin(); size != shape.rend(); stride *= *size++) {
    for (std::size_t host = 0; host < volumes.size(); ++host) {
      std::int64_t low = *size, high = 0;
      for (const std::int32_t position : (*held)[host]) {
        low = std::min(low, position / stride % *size);
        high = std::max(high, position / stride % *size);
      }
      volumes[host] *= high - low + 1;
    }
  }
  return std::ranges::count(volumes, static_cast<std::int64_t>(held->size()));
}

bool are_blocks(std::span<const std::int64_t> shape, std::span<const std::int32_t> hosts) {
  return count_blocks(shape, hosts) * std::ranges::count(hosts, hosts[0]) == hosts.size();
}

Rules::Rules(const Topology& topology, const Problem& problem, bool wants_blocks, bool binds_cores)
    : topology_(topology),
      problem_(problem),
      host_block_(topology.chips_per_host_bounds()),
      wants_blocks_(wants_blocks) {
  if (wants_blocks && !host_block_)
    refuse("no_host_blocks", "host_blocks needs hosts that are equal blocks of chips");
  if (!host_block_) can_be_uniform_ = positions_by_host(topology.hosts()).has_value();
  const std::int32_t cores = problem.geometry.devices_per_chip;
  for (std::size_t i = 0; binds_cores && cores > 1 && i < problem.axes.size(); ++i) {
    if (problem.axes[i].size % cores == 0) core_axis_ = i;
  }
}

bool Rules::admits(const Placement& cells) const {
  if (core_axis_) {
    const std::int32_t cores = problem_.geometry.devices_per_chip;
    const Partition groups = along_axes(problem_.shape, {&problem_.axes[*core_axis_].number, 1});
    std::vector<std::int32_t> group_of_chip(cells.size() / cores, -1);
    for (const std::int32_t start : groups.starts) {
      for (const std::int32_t offset : groups.offsets) {
        const std::int32_t before =
            std::exchange(group_of_chip[cells[start + offset] / cores], start);
        if (before >= 0 && before != start) return false;
      }
    }
  }
  return admits_hosts(problem_.shape, cells);
}

bool Rules::admits_hosts(std::span<const std::int64_t> shape,
                         std::span<const std::int32_t> cells) const {
  if (!can_be_uniform_) return true;
  const std::vector<std::int32_t> hosts = hosts_at(cells);
  return are_uniform(shape, hosts) && (!wants_blocks_ || are_blocks(shape, hosts));
}

bool Rules::has_blocks(const Placement& cells) const {
  return are_blocks(problem_.shape, hosts_at(cells));
}

std::vector<std::int32_t> Rules::hosts_at(std::span<const std::int32_t> cells) const {
  const std::vector<std::int32_t>& table = host_of_cell();
  std::vector<std::int32_t> hosts(cells.begin(), cells.end());
  for (std::int32_t& entry : hosts) entry = table[entry];
  return hosts;
}

std::array<Placement, 2> Rules::plain_orders() const {
  std::array orders{Placement(problem_.num_devices), Placement(problem_.num_devices)};
  std::iota(orders[0].begin(), orders[0].end(), 0);
  for (std::size_t row = 0; row < orders[1].size(); ++row)
    orders[1][row] = problem_.geometry.cell(widen(topology_.coords()[row]));
  return orders;
}

Placement Rules::in_blocks() const {
  if (!can_be_uniform_) return plain_orders()[1];
  // The last axes take as much of a host as they can.
  const Groups held = positions_by_host(host_of_cell()).value_or(Groups(1, {}));
  std::vector<std::int64_t> outer = problem_.shape, inner(outer.size());
  auto left = static_cast<std::int64_t>(held.size());
  for (std::size_t axis = outer.size(); axis-- > 0;) {
    inner[axis] = std::gcd(left, outer[axis]);
    outer[axis] /= inner[axis];
    left /= inner[axis];
  }
  const Partition blocks = into_blocks(outer, inner);
  Placement cells(problem_.num_devices);
  for (std::size_t host = 0; host < held.count(); ++host) {
    for (std::size_t i = 0; i < held.size(); ++i)
      cells[blocks.starts[host] + blocks.offsets[i]] = held[host][i];
  }
  return cells;
}

const std::vector<std::int32_t>& Rules::host_of_cell() const {
  if (host_of_cell_.empty()) {
    host_of_cell_.resize(problem_.num_devices);
    for (std::size_t row = 0; row < host_of_cell_.size(); ++row)
      host_of_cell_[problem_.geometry.cell(widen(topology_.coords()[row]))] =
          topology_.hosts()[row];
  }
  return host_of_cell_;
}

}  // namespace meshwright::inline v1::detail
