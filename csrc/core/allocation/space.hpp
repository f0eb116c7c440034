// The pod as a grid of hosts, and the interface of a model's record of which are free.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "meshwright/allocator.hpp"
#include "traversal/torus.hpp"

namespace meshwright::inline v1::detail {

// What never changes. A *slot* is a host's index in the grid, x fastest.
struct Pod {
  Pod(const Topology& pod, const AllocatorOptions& given);

  bool has_cubes() const { return options.model == FabricModel::kCube; }
  std::int32_t num_slots() const { return static_cast<std::int32_t>(host_by_slot.size()); }
  // `at` may be up to one lap past a seam.
  std::int32_t slot(Chip at) const {
    for (int d = 0; d < 3; ++d) at[d] -= at[d] >= grid[d] ? grid[d] : 0;
    return at[0] + grid[0] * (at[1] + grid[1] * at[2]);
  }
  Chip position(std::int32_t slot) const {
    return {slot % grid[0], slot / grid[0] % grid[1], slot / grid[0] / grid[1]};
  }

  Topology topology;
  AllocatorOptions options;  // With the model decided.
  Extent host_block{};       // In chips.
  Extent grid{};             // In hosts, as are all extents and positions below.
  Extent cube{};
  std::int32_t cube_side = 0;  // In chips.
  Wrap seam{};                 // The axes whose wraparound link a box may cross.
  std::vector<std::int32_t> host_by_slot;
  IntMap slot_by_host;
};

// One way to lay a shape in the pod.
struct Orientation {
  std::array<std::int32_t, 3> axes;  // The pod axis of each of the job's.
  Extent block;                      // The box, the part of a cube, or one whole cube.
};

// A shape, worked out against a pod.
struct Request {
  Request(const Pod& pod, const Extent& chips);

  Extent shape;
  Obstacle obstacle = Obstacle::kIllegal;  // kNone, kIllegal or kNever.
  std::int64_t num_hosts = 0;
  std::int32_t num_blocks = 1;  // More only for whole cubes.
  // Those that fit an empty pod, with the unrotated one first if it is among them.
  std::span<const Orientation> orientations() const { return {ways.data(), num_ways}; }

  std::array<Orientation, 6> ways{};
  std::size_t num_ways = 0;
};

struct Place {
  Orientation orientation;
  std::vector<Chip> corners;  // One for each block.

  void for_each_slot(const Pod& pod, auto visit) const {
    for (const Chip& corner : corners) {
      for_each_chip(orientation.block, [&](const Chip& at) {
        visit(pod.slot({corner[0] + at[0], corner[1] + at[1], corner[2] + at[2]}));
      });
    }
  }
};

// Which hosts are free. It starts with all of them.
class Space {
 public:
  virtual ~Space() = default;
  virtual std::unique_ptr<Space> clone() const = 0;

  virtual bool is_free(const Chip& host) const = 0;
  virtual void set(const Chip& corner, const Extent& block, bool free) = 0;
  // The model's choice among the places that fit.
  virtual std::optional<Place> find(const Request& request) const = 0;
  // The corner of every free block that the model allows.
  virtual std::vector<Chip> corners(const Extent& block) const = 0;
  virtual bool has_room(const Extent& block) const { return !corners(block).empty(); }

  void set(const Place& place, bool free) {
    for (const Chip& corner : place.corners) set(corner, place.orientation.block, free);
  }
};

// The pod must outlive the space and its clones.
std::unique_ptr<Space> make_box_space(const Pod& pod);
std::unique_ptr<Space> make_cube_space(const Pod& pod);

}  // namespace meshwright::inline v1::detail
