// Distances, routes and visiting orders on a slice.
//
// A hop is one chip-to-chip link. An axis that wraps may be crossed either way, and the devices of
// one chip are zero hops apart. These functions see the whole box, so a missing device takes no
// link away; DegradedSlice is for failures. All are safe from any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "meshwright/topology.hpp"

namespace meshwright::inline v1 {

// The fewest hops between two chips of the box. Constant time.
std::int32_t hop_distance(const Geometry& geometry, const Chip& a, const Chip& b) noexcept;
// The same between two devices. Throws Error if either id is unknown.
std::int32_t hop_distance(const Topology& topology, std::int64_t a, std::int64_t b);

// out[i] is the distance from a[i] to b[i]. An error leaves `out` as it was.
// Each of IntA and IntB is int32_t or int64_t.
template <typename IntA, typename IntB>
void hop_distances(const Topology& topology, std::span<const IntA> a, std::span<const IntB> b,
                   std::span<std::int32_t> out);

inline constexpr std::int32_t kMaxMatrixDevices = 65536;

// Every distance, with rows and columns in ascending id order. UInt is uint8_t, uint16_t or
// uint32_t, and must hold the diameter.
template <typename UInt>
void hop_matrix(const Topology& topology, std::span<UInt> out);
// Throws if the topology has more than kMaxMatrixDevices devices.
void check_matrix_size(const Topology& topology);

// The chips of a shortest route, both ends included. It runs along x, then y, then z. Where both
// ways round are equally long, it goes up from an even coordinate and down from an odd one.
std::vector<Chip> route(const Topology& topology, std::int64_t a, std::int64_t b);

// The ids between `least` and `most` hops from a device, ascending.
std::vector<std::int32_t> ids_within(const Topology& topology, std::int64_t id, std::int64_t least,
                                     std::int64_t most);

// The greatest distance between two chips of the box.
std::int32_t diameter(const Geometry& geometry);

// The fewest links that a flat cut into two equal halves severs. Across an odd side the cut has a
// step in it. A wrapped axis of two chips has two links between them.
std::int64_t bisection_links(const Geometry& geometry);

enum class VisitOrder : std::uint8_t {
  kRaster,  // x fastest, then y, then z.
  kSnake,   // A raster that turns round at each end, so every step is one hop.
  kFolded,  // Every other chip of the snake, then back by the rest: a ring of two-hop steps.
  kRing,    // A closed ring of one-hop steps.
};

// Why the slice has no one-hop ring, or nothing if it has.
std::optional<std::string> why_no_ring(const Topology& topology);

// Every id once, with a chip's devices together. Throws Error("no_ring") if there is no ring.
std::vector<std::int32_t> visit_order(const Topology& topology, VisitOrder order);

// Host numbers by the position of their lowest chip, x fastest: the order of ranks.
std::vector<std::int32_t> hosts_in_order(const Topology& topology);

// The devices inside a box, with their ids, coordinates and hosts, and only the links that lie
// inside it. A box that takes part of a host must lie within that host, unless `split_hosts` is
// set.
Topology subslice(const Topology& topology, const Chip& origin, const Extent& bounds,
                  bool split_hosts = false);

// The sub-slice that is exactly these devices. Throws Error("not_a_box") or Error("splits_host").
Topology subslice_of(const Topology& topology, std::span<const std::int64_t> ids);

// Throws Error("not_a_box"), naming what is missing, unless the devices fill their box.
void check_complete(const Topology& topology);

// A slice with failed chips or links. Immutable. Each query searches breadth first, in time linear
// in the box. A chip that has no devices counts as failed.
class DegradedSlice {
 public:
  struct Link {
    Chip a, b;

    friend auto operator<=>(const Link&, const Link&) = default;
  };

  DegradedSlice(Topology topology, std::span<const Chip> chips, std::span<const Link> links);

  const Topology& topology() const noexcept { return topology_; }
  // The failures as given, sorted and without repeats.
  const std::vector<Chip>& failed_chips() const noexcept { return chips_; }
  const std::vector<Link>& failed_links() const noexcept { return links_; }

  // For each pair, the fewest hops round the failures, or -1 if there is no way. Pairs that share
  // a first chip share a search.
  std::vector<std::int32_t> hop_distances(std::span<const std::int64_t> a,
                                          std::span<const std::int64_t> b) const;
  // The chips of a shortest route, or none if there is no way.
  std::vector<Chip> route(std::int64_t a, std::int64_t b) const;

  // The ids on failed chips, ascending.
  std::vector<std::int32_t> failed_ids() const;
  // The ids on working chips outside the largest connected part, ascending. Of two equal parts,
  // the one with the lowest chip counts as the larger.
  std::vector<std::int32_t> cut_off_ids() const;

  friend bool operator==(const DegradedSlice&, const DegradedSlice&) = default;

 private:
  std::int32_t chip_index(std::int64_t id) const;
  // Fills in the distance of each chip that `source` reaches, and returns how many there are.
  std::size_t search(std::int32_t source, std::vector<std::int32_t>& distances) const;
  template <typename Wanted>
  std::vector<std::int32_t> ids_on(Wanted wanted) const;

  Topology topology_;
  std::vector<Chip> chips_;
  std::vector<Link> links_;
  std::vector<bool> failed_;
  std::vector<std::array<std::int32_t, 6>> neighbors_;  // -1 where no link works.
};

}  // namespace meshwright::inline v1
