// The cube model: a word per cube, with a bit per host.
//
// Bits run z fastest, then y, then x, so that each of the usual partitions of a cube (2x2x2, 2x2x4,
// 2x4x4) is an aligned run of bits, as in a buddy allocator.
#include <bit>
#include <limits>

#include "allocation/space.hpp"
#include "base/numbers.hpp"

namespace meshwright::inline v1::detail {
namespace {

using Mask = std::uint64_t;

Mask low_bits(std::int64_t count) { return ~Mask{0} >> (64 - count); }

class CubeSpace final : public Space {
 public:
  explicit CubeSpace(const Pod& pod) : cube_(pod.cube), whole_(low_bits(volume(cube_))) {
    for (int d = 0; d < 3; ++d) count_[d] = pod.grid[d] / cube_[d];
    for_each_chip(count_, [&](const Chip& at) {
      origins_.push_back({at[0] * cube_[0], at[1] * cube_[1], at[2] * cube_[2]});
    });
    free_.assign(origins_.size(), whole_);
  }

  std::unique_ptr<Space> clone() const override { return std::make_unique<CubeSpace>(*this); }

  bool is_free(const Chip& host) const override {
    return (free_[cube_of(host)] >> bit_of(host) & 1) != 0;
  }

  void set(const Chip& corner, const Extent& block, bool free) override {
    const Mask mask = block == cube_ ? whole_ : mask_of(block) << bit_of(corner);
    Mask& word = free_[cube_of(corner)];
    word = free ? word | mask : word & ~mask;
  }

  std::optional<Place> find(const Request& request) const override {
    if (request.num_ways == 0) return std::nullopt;
    if (request.ways[0].block != cube_) return find_part(request);
    Place place{request.ways[0], {}};
    place.corners.reserve(request.num_blocks);
    for (std::size_t cube = 0; cube < free_.size(); ++cube) {
      if (free_[cube] != whole_) continue;
      place.corners.push_back(origins_[cube]);
      if (std::ssize(place.corners) == request.num_blocks) return place;
    }
    return std::nullopt;
  }

  std::vector<Chip> corners(const Extent& block) const override {
    std::vector<Chip> found;
    const Mask mask = mask_of(block), starts = starts_of(block);
    for (std::size_t cube = 0; cube < free_.size(); ++cube) {
      for_each_fit(cube, mask, starts, [&](int bit) { found.push_back(position_of(cube, bit)); });
    }
    return found;
  }

 private:
  // A part goes into the smallest free run that holds it, and then into the fullest cube. An empty
  // cube is broken only if no other will do, and from the end that whole cubes are not taken from.
  std::optional<Place> find_part(const Request& request) const {
    const Orientation* best_way = nullptr;
    std::pair best_rank{std::numeric_limits<int>::max(), 0};
    std::size_t best_cube = 0, last_empty = free_.size();
    int best_bit = 0;
    for (const Orientation& way : request.orientations()) {
      const Mask mask = mask_of(way.block), starts = starts_of(way.block);
      for (std::size_t cube = 0; cube < free_.size(); ++cube) {
        const Mask free = free_[cube];
        if (free == whole_) last_empty = cube;
        if (free == 0 || free == whole_) continue;
        for_each_fit(cube, mask, starts, [&](int bit) {
          int run = 1;
          while (run < 32 && (~free >> (bit & -(2 * run)) & low_bits(2 * run)) == 0) run *= 2;
          if (const std::pair rank{run, count_bits(free)}; rank < best_rank) {
            best_rank = rank;
            best_way = &way;
            best_cube = cube;
            best_bit = bit;
          }
        });
      }
      if (best_way != nullptr) return Place{*best_way, {position_of(best_cube, best_bit)}};
    }
    if (last_empty == free_.size()) return std::nullopt;
    return Place{request.ways[0], {origins_[last_empty]}};
  }

  void for_each_fit(std::size_t cube, Mask mask, Mask starts, auto visit) const {
    for (starts &= free_[cube]; starts != 0; starts &= starts - 1) {
      const int bit = std::countr_zero(starts);
      if ((~free_[cube] >> bit & mask) == 0) visit(bit);
    }
  }

  std::size_t cube_of(const Chip& at) const {
    return at[0] / cube_[0] + count_[0] * (at[1] / cube_[1] + count_[1] * (at[2] / cube_[2]));
  }
  int offset(const Chip& at) const { return at[2] + cube_[2] * (at[1] + cube_[1] * at[0]); }
  int bit_of(const Chip& at) const {
    return offset({at[0] % cube_[0], at[1] % cube_[1], at[2] % cube_[2]});
  }
  Chip position_of(std::size_t cube, int bit) const {
    const Chip& origin = origins_[cube];
    return {origin[0] + bit / cube_[2] / cube_[1], origin[1] + bit / cube_[2] % cube_[1],
            origin[2] + bit % cube_[2]};
  }

  // The bits of a block at the cube's origin.
  Mask mask_of(const Extent& block) const {
    Mask mask = 0;
    for_each_chip(block, [&](const Chip& at) { mask |= Mask{1} << offset(at); });
    return mask;
  }
  // The bit of each corner at which the block is aligned.
  Mask starts_of(const Extent& block) const {
    Mask starts = 0;
    for_each_chip(
        {cube_[0] / block[0], cube_[1] / block[1], cube_[2] / block[2]}, [&](const Chip& at) {
          starts |= Mask{1} << offset({at[0] * block[0], at[1] * block[1], at[2] * block[2]});
        });
    return starts;
  }

  Extent cube_;
  Extent count_{};
  Mask whole_;
  std::vector<Chip> origins_;
  std::vector<Mask> free_;
};

}  // namespace

std::unique_ptr<Space> make_cube_space(const Pod& pod) { return std::make_unique<CubeSpace>(pod); }

}  // namespace meshwright::inline v1::detail
