// The box model: a bit per host, eroded by shifts to find every place where a box fits.
//
// The longest axis runs along the bits. A border of never-free positions separates the rows and
// layers, so a shift needs no mask, and the pod's walls count as contact. Where boxes may cross a
// seam, the axis is laid out twice over.
//
// To place 2x2 hosts in this 4x4 grid, where 1 is free:
//
//   free        and the next     and the next     blocked on a side along
//               along y          along x          both axes, so scored
//   1 1 1 1     1 1 1 1          1 1 1 .          1 . 1 .
//   1 1 1 1     . 1 1 1          . 1 1 .          . . . .
//   . 1 1 1     . 1 1 1          . 1 1 .          . 1 1 .
//   . 1 1 1     . . . .          . . . .          . . . .
//
// The third picture has the lowest corner of each of the seven places. Those that could slide both
// ways along some axis would split a hole, so only four are given to box_penalty().
#include <algorithm>
#include <bit>

#include "allocation/space.hpp"
#include "base/numbers.hpp"

namespace meshwright::inline v1::detail {
namespace {

using Word = std::uint64_t;

// The 64 bits that start `shift` bits into a word.
Word window(const Word* words, unsigned shift) {
  return words[0] >> shift | words[1] << 1 << (63 - shift);
}
Word window_at(const Word* words, std::int64_t bit) { return window(words + (bit >> 6), bit & 63); }

class BoxSpace final : public Space {
 public:
  BoxSpace(const Pod& pod, const BoxWeights& weights) : pod_(&pod), weights_(weights) {
    sort_few(order_, [&](int d) { return -pod.grid[d]; });
    std::int64_t bits = 1;
    for (const int d : order_) {
      stride_[d] = bits;
      laid_[d] = pod.seam[d] ? 2 * pod.grid[d] - 1 : pod.grid[d];
      bits *= laid_[d] + 1;
    }
    first_ = (stride_[order_[2]] + 63) / 64 + 1;
    end_ = first_ + (bits + 63) / 64;
    free_.resize(end_ + first_ + 1);
    set({}, pod.grid, true);
  }

  std::unique_ptr<Space> clone() const override { return std::make_unique<BoxSpace>(*this); }

  bool is_free(const Chip& host) const override { return test(bit_of(host)) != 0; }

  void set(const Chip& corner, const Extent& block, bool free) override {
    if (pod_->seam == Wrap{}) return write(corner, block, free);
    for_each_chip({3, 3, 3}, [&](const Chip& lap) {
      Chip low{};
      Extent size{};
      for (int d = 0; d < 3; ++d) {
        const std::int32_t start = corner[d] + (lap[d] - 1) * pod_->grid[d];
        low[d] = std::max(start, 0);
        size[d] = std::min(start + block[d], laid_[d]) - low[d];
      }
      if (std::ranges::min(size) > 0) write(low, size, free);
    });
  }

  // Only places that are blocked on one side along every axis are scored.
  std::optional<Place> find(const Request& request) const override {
    const Orientation* best_way = nullptr;
    std::int64_t best_bit = 0, best_score = 0;
    for (const Orientation& way : request.orientations()) {
      if (!erode(way.block)) continue;
      const Word* const fits = fits_.data();
      for (std::int64_t word = first_; word < end_; ++word) {
        Word corners = fits[word];
        for (int d = 0; d < 3 && corners != 0; ++d) {
          corners &=
              ~(window_at(fits, 64 * word - stride_[d]) & window_at(fits, 64 * word + stride_[d]));
        }
        for (; corners != 0; corners &= corners - 1) {
          const std::int64_t bit = 64 * word + std::countr_zero(corners);
          const std::int64_t exposed = exposure(bit, way.block);
          // Nothing beats a hole of exactly this size.
          if (exposed == 0) return Place{way, {position_of(bit)}};
          const std::int64_t score =
              box_penalty(weights_, pod_->grid, way.block, position_of(bit), exposed);
          if (best_way != nullptr && score >= best_score) continue;
          best_way = &way;
          best_bit = bit;
          best_score = score;
        }
      }
    }
    if (best_way == nullptr) return std::nullopt;
    return Place{*best_way, {position_of(best_bit)}};
  }

  bool has_room(const Extent& block) const override {
    return erode(block) && std::ranges::any_of(fits_, [](Word word) { return word != 0; });
  }

  std::vector<Chip> corners(const Extent& block) const override {
    std::vector<Chip> found;
    if (!erode(block)) return found;
    for_each_chip(pod_->grid, [&](const Chip& at) {
      if ((window_at(fits_.data(), bit_of(at)) & 1) != 0) found.push_back(at);
    });
    return found;
  }

 private:
  std::int64_t bit_of(const Chip& at) const {
    return 64 * first_ + at[0] * stride_[0] + at[1] * stride_[1] + at[2] * stride_[2];
  }

  Chip position_of(std::int64_t bit) const {
    Chip at{};
    auto rest = static_cast<std::int32_t>(bit - 64 * first_);
    for (const int d : order_) {
      at[d] = rest % (laid_[d] + 1);
      at[d] -= at[d] >= pod_->grid[d] ? pod_->grid[d] : 0;
      rest /= laid_[d] + 1;
    }
    return at;
  }

  Word test(std::int64_t bit) const { return free_[bit >> 6] >> (bit & 63) & 1; }

  void write(const Chip& corner, const Extent& block, bool free) {
    const auto [along, across, up] = order_;
    const std::int64_t start = bit_of(corner);
    for (std::int32_t k = 0; k < block[up]; ++k) {
      for (std::int32_t j = 0; j < block[across]; ++j) {
        std::int64_t bit = start + j * stride_[across] + k * stride_[up];
        for (std::int64_t left = block[along], part = 0; left > 0; left -= part, bit += part) {
          part = std::min(left, 64 - (bit & 63));
          const Word mask = ~Word{0} >> (64 - part) << (bit & 63);
          free_[bit >> 6] = free ? free_[bit >> 6] | mask : free_[bit >> 6] & ~mask;
        }
      }
    }
  }

  // Leaves in `fits_` the corners at which the block is all free, and tells whether there are any.
  // Each pass doubles the length known to be free along one axis.
  bool erode(const Extent& block) const {
    fits_ = free_;
    spare_.resize(free_.size());
    for (int i = 2; i >= 0; --i) {
      const int d = order_[i];
      for (std::int32_t known = 1, step = 0; known < block[d]; known += step) {
        step = std::min(known, block[d] - known);
        const std::int64_t bits = step * stride_[d], skip = bits >> 6, last = end_ - skip;
        const auto shift = static_cast<unsigned>(bits & 63);
        const Word* const __restrict from = fits_.data();
        Word* const __restrict to = spare_.data();
        Word any = 0;
        for (std::int64_t word = first_; word < last; ++word) {
          to[word] = from[word] & window(from + word + skip, shift);
          any |= to[word];
        }
        if (any == 0) return false;
        std::fill(to + last, to + end_, 0);
        fits_.swap(spare_);
      }
    }
    return true;
  }

  // The free hosts that touch a face of the block.
  std::int64_t exposure(std::int64_t corner, const Extent& block) const {
    const auto [along, across, up] = order_;
    const std::int64_t length = block[along], row = stride_[across], layer = stride_[up];
    const auto run = [&](std::int64_t bit) {
      std::int64_t count = 0, left = length;
      for (; left > 64; left -= 64, bit += 64) count += count_bits(window_at(free_.data(), bit));
      return count + count_bits(window_at(free_.data(), bit) << (64 - left));
    };
    std::int64_t count = 0;
    for (std::int32_t k = 0; k < block[up]; ++k) {
      std::int64_t bit = corner + k * layer;
      count += run(bit - row) + run(bit + block[across] * row);
      for (std::int32_t j = 0; j < block[across]; ++j, bit += row)
        count += static_cast<std::int64_t>(test(bit - 1) + test(bit + length));
    }
    for (std::int32_t j = 0; j < block[across]; ++j)
      count += run(corner + j * row - layer) + run(corner + j * row + block[up] * layer);
    return count;
  }

  const Pod* pod_;
  BoxWeights weights_;
  std::array<int, 3> order_{0, 1, 2};  // The axes, fastest first.
  std::array<std::int64_t, 3> stride_{};
  Extent laid_{};
  std::int64_t first_ = 0, end_ = 0;  // The words in use, between margins of zeros.
  std::vector<Word> free_;
  mutable std::vector<Word> fits_, spare_;  // Scratch, under the allocator's lock.
};

}  // namespace

std::unique_ptr<Space> make_box_space(const Pod& pod, const BoxWeights& weights) {
  return std::make_unique<BoxSpace>(pod, weights);
}

}  // namespace meshwright::inline v1::detail
