// The rules are those seen in what libtpu 0.0.42.1 compiles, with its default flags.
#include "placement/timing/algorithms.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/hash.hpp"
#include "base/numbers.hpp"

namespace meshwright::inline v1::detail {
namespace {

constexpr double kOnChipSpeedup = 6;           // Published for tpu7x.
constexpr double kOffloadedHopSeconds = 5e-6;  // Fitted to published timings.

// A generation of the user's own is taken to compile as v6e if it is flat, and else as v5p.
bool compiles_as_flat(const Topology& slice) {
  const Fabric& fabric = slice.fabric();
  for (const std::string_view name : {"v4", "v5p", "tpu7x"}) {
    if (fabric.generation == name) return false;
  }
  return fabric.cube_size == 0 && slice.geometry().bounds[2] == 1;
}

}  // namespace

Network::Network(const Topology& slice)
    : flows(slice.geometry(), kOnChipSpeedup),
      is_flat(compiles_as_flat(slice)),
      is_offloaded(slice.fabric().generation == "tpu7x"),
      reorders_scatters(slice.fabric().generation == "v5e") {}

Collectors::Collectors(Network& network, std::vector<Coord> members, std::size_t group_size)
    : network_(network),
      box_(network.flows.geometry()),
      members_(std::move(members)),
      size_(group_size) {
  Coord varies{};
  for (std::size_t first = 0; first < members_.size(); first += size_) {
    for (std::size_t i = first; i < first + size_; ++i) {
      for (int d = 0; d < 4; ++d) varies[d] |= members_[i][d] ^ members_[first][d];
    }
  }
  joins_cores_ = varies[3] != 0;
  std::size_t covered = joins_cores_ ? box_.devices_per_chip : 1;
  for (int d = 0; d < 3; ++d) {
    if (varies[d] == 0) continue;
    whole_.push_back(d);
    covered *= box_.bounds[d];
  }
  if (covered != size_) whole_.clear();
}

Demand Collectors::demand(CollectiveKind kind) {
  if (kind == CollectiveKind::kAllToAll) return spread();
  const Algorithm algorithm = choose(kind);
  if (algorithm == Algorithm::kAsReduce) return demand(CollectiveKind::kAllReduce);
  const auto [load, hops] = run(algorithm);
  const double passes = kind == CollectiveKind::kAllReduce ? 2 : 1;
  return {.load = passes * load,
          .latency = passes * hops * (network_.is_offloaded ? kOffloadedHopSeconds : kHopSeconds)};
}

Collectors::Algorithm Collectors::choose(CollectiveKind kind) const {
  using enum Algorithm;
  const bool flat = network_.is_flat, offloaded = network_.is_offloaded;
  const bool wide = whole_.size() > 1 && !(flat && size_ <= 8);
  if (kind == CollectiveKind::kAllReduce)
    return wide ? kPlanes : flat && size_ > 8 ? kReordered : kRing;

  const auto all_whole = [&](auto test) { return std::ranges::all_of(whole_, test); };
  const std::int64_t chips = volume(box_.bounds);
  const bool raster = wide && !box_.twisted && is_raster();
  const bool torus = all_whole([&](int d) { return box_.wrap[d]; });
  const bool is_slice = wide && std::cmp_equal(size_, chips);
  if (kind == CollectiveKind::kAllGather) {
    if (raster && (torus || offloaded)) return kPlanes;
    if (is_slice && torus && !offloaded) return kAsReduce;
    return flat || (offloaded && size_ <= 16) ? kReordered : kRing;
  }
  if (offloaded) return raster && !joins_cores_ ? kPlanes : kRing;
  if (is_slice && (!flat || box_.bounds[0] == box_.bounds[1])) return kAsReduce;
  if (raster && torus && all_whole([&](int d) { return box_.bounds[d] == box_.bounds[whole_[0]]; }))
    return kPlanes;
  return network_.reorders_scatters && chips > 16 ? kReordered : kRing;
}

// Whether all groups count upwards through the whole axes and the cores, nested in one order.
bool Collectors::is_raster() const {
  // That order can only be the one in which the first group begins to change them.
  std::vector<int> fastest_first;
  for (std::size_t i = 1; i < size_; ++i) {
    for (int d = 0; d < 4; ++d) {
      if (members_[i][d] != members_[0][d] && std::ranges::count(fastest_first, d) == 0)
        fastest_first.push_back(d);
    }
  }
  Coord strides{};
  std::int32_t stride = 1;
  for (const int d : fastest_first)
    strides[d] = std::exchange(stride, stride * (d < 3 ? box_.bounds[d] : box_.devices_per_chip));
  for (std::size_t first = 0; first < members_.size(); first += size_) {
    for (std::size_t i = 0; i < size_; ++i) {
      const Coord& at = members_[first + i];
      if (std::cmp_not_equal(std::inner_product(at.begin(), at.end(), strides.begin(), 0), i))
        return false;
    }
  }
  return true;
}

Collectors::Pass Collectors::run(Algorithm algorithm) {
  std::optional<Pass>& pass = passes_[static_cast<std::size_t>(algorithm)];
  if (!pass) {
    pass = algorithm == Algorithm::kRing     ? ring(members_)
           : algorithm == Algorithm::kPlanes ? planes()
                                             : std::min(run(Algorithm::kRing), ring(toured()));
  }
  return *pass;
}

// Sends a message each way between neighbours. Returns the hops of half the longest ring.
double Collectors::send_round(std::span<const Coord> members, std::size_t size) {
  std::int64_t longest = 0;
  for (std::size_t first = 0; first < members.size(); first += size) {
    std::int64_t hops = 0;
    for (std::size_t i = first, before = first + size - 1; i < first + size; before = i++) {
      hops += network_.flows.send(members[before], members[i]);
      network_.flows.send(members[i], members[before]);
    }
    longest = std::max(longest, hops);
  }
  return static_cast<double>(longest) / 2;
}

// A ring of n sends (n - 1) / 2n of the bytes each way.
Collectors::Pass Collectors::ring(std::span<const Coord> members) {
  const double hops = send_round(members, size_), size = static_cast<double>(size_);
  return {network_.flows.take_peak() * (size - 1) / size / 2, hops};
}

// The bytes go in equal parts, each of which ends on a different axis. A part is whole on its last
// axis, and smaller on each earlier one by the sides that follow.
Collectors::Pass Collectors::planes() {
  const Extent& bounds = box_.bounds;
  const std::size_t groups = members_.size() / size_;
  if (box_.twisted && whole_.size() == 3) {  // Rings of double length use every link evenly.
    return {static_cast<double>(groups) * (1 - 1 / static_cast<double>(volume(bounds))) / 6,
            (bounds[0] + bounds[1] + bounds[2] + std::ranges::min(bounds)) / 2.0};
  }
  Pass pass;
  for (std::size_t turn = 0; turn < whole_.size(); ++turn) {
    const int axis = whole_[turn];
    std::vector<Coord> lines;
    for (const Coord& member : members_) {
      if (member[axis] != 0 || (joins_cores_ && member[3] != 0)) continue;
      for (Coord at = member; at[axis] < bounds[axis]; ++at[axis]) lines.push_back(at);
    }
    pass.second += send_round(lines, bounds[axis]);
    double parts = 1, part = 1;
    for (std::size_t later = 1; later < whole_.size(); ++later) {
      part /= bounds[whole_[(turn + later) % whole_.size()]];
      parts += part;
    }
    const double sent = (bounds[axis] - 1.0) / bounds[axis] / 2 * parts;
    pass.first = std::max(pass.first,
                          network_.flows.take_peak() * sent / static_cast<double>(whole_.size()));
  }
  return pass;
}

// Each group in the order that takes the first up and down the columns of its grid, and home along
// the row that was left out:   11 10  9  8
//                               0  3  4  7
//                               1  2  5  6
std::vector<Coord> Collectors::toured() const {
  std::array<std::vector<std::int32_t>, 3> ranks;
  Extent sides{};
  for (int d = 0; d < 3; ++d) {
    ranks[d].resize(box_.bounds[d]);
    for (std::size_t i = 0; i < size_; ++i) ranks[d][members_[i][d]] = 1;
    for (std::int32_t& rank : ranks[d]) sides[d] += std::exchange(rank, sides[d]);
  }
  const int across = std::ranges::max(
      {0, 1, 2}, {}, [&](int d) { return std::pair(sides[d] % 2 == 0, sides[d]); });
  const int slow = across == 0 ? 1 : 0, fast = across == 2 ? 1 : 2;
  const std::int64_t rows = std::int64_t{sides[slow]} * sides[fast];
  std::vector<std::pair<std::int64_t, std::size_t>> order;
  for (std::size_t i = 0; i < size_; ++i) {
    const auto rank = [&](int d) { return ranks[d][members_[i][d]]; };
    const std::int64_t column = rank(across);
    const std::int64_t row = rank(slow) * sides[fast] +
                             (rank(slow) % 2 == 1 ? sides[fast] - 1 - rank(fast) : rank(fast));
    order.emplace_back(row == 0 ? (rows + 1) * sides[across] - column
                                : column * rows + (column % 2 == 1 ? rows - row : row),
                       i);
  }
  std::ranges::sort(order);
  std::vector<Coord> result;
  result.reserve(members_.size());
  for (std::size_t first = 0; first < members_.size(); first += size_) {
    for (const auto& [place, i] : order) result.push_back(members_[first + i]);
  }
  return result;
}

Demand Collectors::spread() {
  const auto hashed = [](std::uint64_t value) {
    Hasher hasher;
    for (int round = 0; round < 3; ++round) hasher.add(value);  // One leaves sums alike.
    return hasher.value();
  };
  const Torus& torus = network_.flows.torus();
  std::uint64_t key = 0;
  for (std::size_t first = 0; first < members_.size(); first += size_) {
    std::uint64_t group = 0;
    for (std::size_t i = first; i < first + size_; ++i)
      group += hashed(torus.index(chip_of(members_[i])));
    key += hashed(group);
  }
  const auto [entry, is_new] = network_.all_to_alls.try_emplace(key);
  if (is_new) entry->second = all_to_all(network_.flows, members_, size_);
  const auto [peak, hops] = entry->second;
  return {.load = peak / static_cast<double>(size_), .latency = hops * kHopSeconds};
}

}  // namespace meshwright::inline v1::detail
