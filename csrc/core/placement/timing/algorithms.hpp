// The algorithm that libtpu picks for a collective's groups, and what it asks of the links.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "meshwright/traffic.hpp"
#include "traversal/all_to_all.hpp"

namespace meshwright::inline v1::detail {

inline constexpr double kHopSeconds = 1e-6;

// One slice's links, and the habits of its generation's compiler.
struct Network {
  explicit Network(const Topology& slice);

  Flows flows;
  bool is_flat;            // As v5e and v6e. Otherwise as v4 and v5p, or the next.
  bool is_offloaded;       // As tpu7x, whose rings run on its SparseCores.
  bool reorders_scatters;  // As v5e.
  // Each all-to-all so far, by a hash of its groups that ignores their order.
  std::map<std::uint64_t, Spread> all_to_alls;
};

// What one byte of a collective costs within a slice.
struct Demand {
  double load = 0;     // Of the busiest link.
  double latency = 0;  // In seconds.
};

// Equally large groups of one slice, all at work at once. Kinds that share an algorithm route it
// once.
class Collectors {
 public:
  Collectors(Network& network, std::vector<Coord> members, std::size_t group_size);

  // Of any kind but a permute.
  Demand demand(CollectiveKind kind);

 private:
  enum class Algorithm : std::uint8_t {
    kRing,       // In the group's own order.
    kReordered,  // The better of that and a closed tour.
    kPlanes,     // Rings along each physical axis in turn.
    kAsReduce,   // As an all-reduce of the same bytes.
  };
  // One pass of a gather: the busiest link's load, and the hops in sequence.
  using Pass = std::pair<double, double>;

  Algorithm choose(CollectiveKind kind) const;
  bool is_raster() const;
  Pass run(Algorithm algorithm);
  double send_round(std::span<const Coord> members, std::size_t size);
  Pass ring(std::span<const Coord> members);
  Pass planes();
  std::vector<Coord> toured() const;
  Demand spread();

  Network& network_;
  const Geometry& box_;
  std::vector<Coord> members_;
  std::size_t size_;
  std::vector<int> whole_;  // The physical axes that every group covers exactly, if there are any.
  bool joins_cores_ = false;
  std::array<std::optional<Pass>, 3> passes_;
};

}  // namespace meshwright::inline v1::detail
