// The pod as a grid of hosts, and the interface of a model's record of which are free.
#pragma once

#include <memory>
#include <vector>

#include "allocation/box_score.hpp"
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

  std::int32_t num_hosts() const {
    return static_cast<std::int32_t>(volume(orientation.block) * std::ssize(corners));
  }

  void for_each_slot(const Pod& pod, auto visit) const {
    const Extent grid = pod.grid, block = orientation.block;
    const auto next = [](std::int32_t at, std::int32_t side) { return at + 1 < side ? at + 1 : 0; };
    for (const Chip corner : corners) {
      for (std::int32_t i = 0, x = corner[0]; i < block[0]; ++i, x = next(x, grid[0])) {
        for (std::int32_t j = 0, y = corner[1]; j < block[1]; ++j, y = next(y, grid[1])) {
          for (std::int32_t k = 0, z = corner[2]; k < block[2]; ++k, z = next(z, grid[2]))
            visit(x + grid[0] * (y + grid[1] * z));
        }
      }
    }
  }
};

// Throws Error("illegal_shape") if the model has no such shape.
Request legal_request(const Pod& pod, const Extent& shape);
std::string describe_illegal(const Pod& pod, const Extent& shape);

// Throws unless the model allows the shape there.
Place checked_place(const Pod& pod, const Request& request, const std::array<std::int32_t, 3>& axes,
                    std::vector<Chip> corners);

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
std::unique_ptr<Space> make_box_space(const Pod& pod, const BoxWeights& weights = {});
std::unique_ptr<Space> make_cube_space(const Pod& pod);

}  // namespace meshwright::inline v1::detail
