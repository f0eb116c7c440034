// How a placement shares a mesh among hosts.
//
// Hosts are *uniform* if, along any set of axes, any two hold the same positions or none in common,
// and equally many. JAX can then tell each process which part of an array to load. They are
// *blocks* if each holds a box of the mesh, which JAX's local_mesh needs. Four hosts of two:
//
//   a a b b    blocks, and       a b a b    uniform       a a b b    neither: along the columns
//   c c d d    so uniform        c d c d                  c d d c    a has {0, 1}, d has {1, 2}
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "placement/problem.hpp"

namespace meshwright::inline v1::detail {

// These take the host at each position of a row-major mesh. The first may say no for hosts that
// are uniform only by lying askew on more than ten axes.
bool are_uniform(std::span<const std::int64_t> shape, std::span<const std::int32_t> hosts);
std::size_t count_blocks(std::span<const std::int64_t> shape, std::span<const std::int32_t> hosts);
bool are_blocks(std::span<const std::int64_t> shape, std::span<const std::int32_t> hosts);

// What every candidate for a complete slice must keep to.
class Rules {
 public:
  // Throws if hosts are to be blocks of the mesh, but are not equal blocks of chips.
  Rules(const Topology& topology, const Problem& problem, bool wants_blocks, bool binds_cores);

  // The chips of a host, if hosts tile the slice.
  const std::optional<Extent>& host_block() const { return host_block_; }
  bool wants_blocks() const { return wants_blocks_; }
  // The entry of Problem::axes whose groups must hold whole chips.
  std::optional<std::size_t> core_axis() const { return core_axis_; }
  Rules with_cores_free() const { return {topology_, problem_, wants_blocks_, false}; }

  bool admits(const Placement& cells) const;
  // The same for the hosts alone, on some axes that take these cells.
  bool admits_hosts(std::span<const std::int64_t> shape, std::span<const std::int32_t> cells) const;
  bool has_blocks(const Placement& cells) const;

  // The cells in their own order, and host by host.
  std::array<Placement, 2> plain_orders() const;
  // Each host as one block of the mesh, which is uniform whenever a placement can be: when all have
  // equally many devices. Otherwise it is host by host.
  Placement in_blocks() const;

 private:
  const std::vector<std::int32_t>& host_of_cell() const;
  std::vector<std::int32_t> hosts_at(std::span<const std::int32_t> cells) const;

  const Topology& topology_;
  const Problem& problem_;
  std::optional<Extent> host_block_;
  bool wants_blocks_;
  bool can_be_uniform_ = true;
  std::optional<std::size_t> core_axis_;
  mutable std::vector<std::int32_t> host_of_cell_;  // Most plans never need it.
};

}  // namespace meshwright::inline v1::detail
