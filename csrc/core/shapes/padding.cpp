#include "meshwright/padding.hpp"

#include <algorithm>
#include <numeric>

#include "base/lengths.hpp"
#include "base/message.hpp"
#include "kernels/threads.hpp"
#include "meshwright/shapes.hpp"
#include "shapes/strides.hpp"
#include "shapes/writers.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

using Sizes = std::span<const std::int64_t>;

constexpr std::size_t kStreamBytes = std::size_t{32} << 20;

// Goes through one entry in output order, telling a sink of each run of data and of padding.
class EntryWalker {
 public:
  explicit EntryWalker(const PaddedLayout& layout) : layout_(layout) {
    packed_strides(layout.bounds, layout.item_bytes, steps_);
  }

  const std::vector<std::int64_t>& steps() const { return steps_; }

  void walk(const std::byte* data, Sizes sizes, Sizes strides, auto& sink) {
    sizes_ = sizes;
    strides_ = strides;
    if (sizes.empty()) return sink.copy(data, layout_.item_bytes);
    if (std::ranges::min(sizes) == 0) return sink.fill(layout_.bounds[0] * steps_[0]);
    // Inner dimensions that are full and packed join into one run.
    for (run_dim_ = sizes.size() - 1; run_dim_ > 0; --run_dim_) {
      if (sizes[run_dim_] != layout_.bounds[run_dim_] || !is_dense(run_dim_)) break;
    }
    descend(0, data, sink);
  }

 private:
  bool is_dense(std::size_t d) const { return sizes_[d] == 1 || strides_[d] == steps_[d]; }

  void descend(std::size_t d, const std::byte* data, auto& sink) const {
    const std::int64_t size = sizes_[d], padding = (layout_.bounds[d] - size) * steps_[d];
    if (layout_.pad_left) sink.fill(padding);
    if (d < run_dim_) {
      for (std::int64_t i = 0; i < size; ++i) descend(d + 1, data + i * strides_[d], sink);
    } else if (is_dense(d)) {
      sink.copy(data, size * steps_[d]);
    } else {
      for (std::int64_t i = 0; i < size; ++i) sink.copy(data + i * strides_[d], steps_[d]);
    }
    if (!layout_.pad_left) sink.fill(padding);
  }

  const PaddedLayout& layout_;
  std::vector<std::int64_t> steps_;
  Sizes sizes_, strides_;
  std::size_t run_dim_ = 0;
};

// One packed entry of rank 1.
void write_row(const PaddedLayout& layout, const std::byte* data, std::int64_t size, auto& writer) {
  const std::int64_t padding = (layout.bounds[0] - size) * layout.item_bytes;
  if (layout.pad_left) writer.fill(padding);
  writer.copy(data, size * layout.item_bytes);
  if (!layout.pad_left) writer.fill(padding);
}

void write_entries(const PaddedLayout& layout, const RaggedArrays& arrays, auto&& writer) {
  const std::size_t rank = layout.bounds.size();
  if (rank == 1 && arrays.strides.empty()) {
    for (std::size_t i = 0; i < arrays.data.size(); ++i)
      write_row(layout, arrays.data[i], arrays.sizes[i], writer);
    return;
  }
  EntryWalker walker(layout);
  std::vector<std::int64_t> packed;
  for (std::size_t i = 0; i < arrays.data.size(); ++i) {
    const Sizes sizes = arrays.sizes.subspan(i * rank, rank);
    if (arrays.strides.empty()) packed_strides(sizes, layout.item_bytes, packed);
    walker.walk(arrays.data[i], sizes,
                arrays.strides.empty() ? packed : arrays.strides.subspan(i * rank, rank), writer);
  }
}

// Short rows are quicker without a call to memcpy and memset each. Returns whether it did the job.
bool pad_short_rows(const PaddedLayout& layout, const RaggedArrays& arrays,
                    std::span<const std::byte> fill, std::byte* out) {
  const auto kernel = kernels().pad_short_rows;
  if (kernel == nullptr || layout.bounds.size() != 1 || layout.pad_left ||
      !arrays.strides.empty() || (layout.item_bytes != 4 && layout.item_bytes != 8)) {
    return false;
  }
  const std::int64_t row_bytes = layout.bounds[0] * layout.item_bytes;
  if (row_bytes < 32 || row_bytes > kShortRowBytes) return false;
  kernel(arrays.data, arrays.sizes.data(), row_bytes, fill, out);
  return true;
}

// Reads the runs of data out of a padded array, which it steps through as a writer would.
struct Collector {
  void copy(const std::byte* /*unused*/, std::size_t size) {
    to = std::copy_n(from, size, to);
    from += size;
  }
  void fill(std::size_t size) { from += size; }

  const std::byte* from;
  std::byte* to;
};

// Steps over the runs of data in a padded array, and writes what lies between them.
struct GapFiller {
  void copy(const std::byte* /*unused*/, std::size_t size) { next += size; }
  void fill(std::size_t size) {
    if (size > 0) pattern.write(next, size);
    next += size;
  }

  const FillPattern& pattern;
  std::byte* next;
};

void unpad_rows(const PaddedLayout& layout, const std::byte* from, Sizes lengths,
                std::span<std::byte> out) {
  const std::int64_t item = layout.item_bytes, row = layout.bounds[0] * item;
  std::byte* to = out.data();
  std::size_t done = 0;
  const auto kernel = kernels().unpad_short_rows;
  if (kernel != nullptr && !layout.pad_left && row >= 32 && row <= kShortRowBytes) {
    // The kernel writes whole rows, so it must stop a row's length short of the end.
    std::int64_t left_over = 0;
    for (done = lengths.size(); done > 0 && left_over < row;) left_over += lengths[--done] * item;
    kernel(from, lengths.first(done), item, row, to);
    to += std::ssize(out) - left_over;
  }
  for (; done < lengths.size(); ++done) {
    const std::int64_t size = lengths[done] * item;
    to = std::copy_n(from + done * row + (layout.pad_left ? row - size : 0), size, to);
  }
}

}  // namespace

std::int64_t PaddedLayout::total_bytes() const {
  count_elements(bounds);
  // Zeros count as ones here, so that every stride is known to be in range too.
  std::int64_t most = std::max<std::int64_t>(count, 1), total = count;
  for (std::size_t d = 0; d <= bounds.size(); ++d) {
    const std::int64_t size = d < bounds.size() ? bounds[d] : item_bytes;
    if (count < 0 || item_bytes < 1 || size > kMaxPaddedBytes / most) {
      fail(Fault::kLimit, "too_many_elements", count, " entries of shape ", tuple_text(bounds),
           " and ", item_bytes, " bytes an element are past the limit of 2^40 bytes");
    }
    most *= std::max<std::int64_t>(size, 1);
    total *= size;
  }
  return total;
}

void check_sizes(const PaddedLayout& layout, Sizes sizes) {
  const std::size_t rank = layout.bounds.size();
  check_same_length("sizes", sizes.size(), layout.count * rank);
  if (rank == 1) {  // The usual case, in a form that vectorises.
    const auto bound = static_cast<std::uint64_t>(layout.bounds[0]);
    std::uint64_t signs = 0;
    for (const std::uint64_t size : sizes) signs |= size | (bound - size);
    if (signs >> 63 == 0) return;
  }
  for (std::size_t at = 0; at < sizes.size(); ++at) {
    const std::int64_t bound = layout.bounds[at % rank];
    if (sizes[at] >= 0 && sizes[at] <= bound) continue;
    refuse(sizes[at] < 0 ? "negative_dim" : "over_bound", "dimension ", at % rank, " of entry ",
           at / rank, " has size ", sizes[at], "; it must be in 0..", bound);
  }
}

void pad(const PaddedLayout& layout, const RaggedArrays& arrays, std::span<const std::byte> fill,
         std::span<std::byte> out, Destination destination) {
  check_out_size("pad", out.size(), layout.total_bytes());
  check_same_length("pad: the fill and an element", fill.size(), layout.item_bytes);
  check_same_length("pad: the arrays and the layout", arrays.data.size(), layout.count);
  if (!arrays.strides.empty())
    check_same_length("pad: strides and sizes", arrays.strides.size(), arrays.sizes.size());
  check_sizes(layout, arrays.sizes);
  if (out.empty()) return;
  const FillPattern pattern(fill);
  const Kernels& kernel = kernels();
  const bool stream = destination == Destination::kReused && out.size() >= kStreamBytes &&
                      kernel.stream_lines != nullptr;
  share_out(arrays.data.size(), out.size(), [&](std::size_t begin, std::size_t end) {
    const std::size_t rank = layout.bounds.size();
    const auto rows = [&](Sizes table) {
      return table.empty() ? table : table.subspan(begin * rank, (end - begin) * rank);
    };
    const RaggedArrays part{arrays.data.subspan(begin, end - begin), rows(arrays.sizes),
                            rows(arrays.strides)};
    std::byte* const target = out.data() + out.size() / arrays.data.size() * begin;
    if (pad_short_rows(layout, part, fill, target)) return;
    if (stream) return write_entries(layout, part, StreamingWriter(kernel, target, pattern));
    write_entries(
        layout, part,
        DirectWriter(target, pattern, destination == Destination::kZeroed && pattern.is_zero()));
  });
}

void pad_in_place(const PaddedLayout& layout, Sizes sizes, std::span<const std::byte> fill,
                  std::span<std::byte> out, Destination destination) {
  check_out_size("pad", out.size(), layout.total_bytes());
  check_same_length("pad: the fill and an element", fill.size(), layout.item_bytes);
  check_sizes(layout, sizes);
  const FillPattern pattern(fill);
  if (out.empty() || (destination == Destination::kZeroed && pattern.is_zero())) return;
  const std::size_t rank = layout.bounds.size();
  GapFiller filler{pattern, out.data()};
  if (rank == 1) {
    for (const std::int64_t size : sizes) write_row(layout, nullptr, size, filler);
    return;
  }
  EntryWalker walker(layout);
  for (std::int64_t i = 0; i < layout.count; ++i)
    walker.walk(filler.next, sizes.subspan(i * rank, rank), walker.steps(), filler);
}

std::vector<std::int64_t> offsets_to_lengths(Sizes offsets, std::int64_t num_values) {
  if (offsets.empty()) refuse("bad_offsets", "offsets needs one entry more than there are rows");
  std::vector<std::int64_t> lengths(offsets.size() - 1);
  std::uint64_t signs = offsets[0] | (offsets.back() > num_values ? -1 : 0);
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    const std::uint64_t start = offsets[i], end = offsets[i + 1];
    lengths[i] = static_cast<std::int64_t>(end - start);
    signs |= end | (end - start);
  }
  for (std::size_t i = 0; signs >> 63 != 0 && i < offsets.size(); ++i) {
    const std::int64_t least = i > 0 ? offsets[i - 1] : 0;
    if (offsets[i] < least || offsets[i] > num_values) {
      refuse("bad_offsets", "offset ", i, " is ", offsets[i], "; it must be in ", least, "..",
             num_values);
    }
  }
  return lengths;
}

std::vector<std::int64_t> packed_offsets(const PaddedLayout& layout, Sizes sizes) {
  layout.total_bytes();
  check_sizes(layout, sizes);
  const std::size_t rank = layout.bounds.size();
  std::vector<std::int64_t> offsets(layout.count + 1);
  if (rank == 1) {
    std::partial_sum(sizes.begin(), sizes.end(), offsets.begin() + 1);
    return offsets;
  }
  std::int64_t total = 0;
  for (std::int64_t i = 0; i < layout.count; ++i) {
    std::int64_t elements = 1;
    for (std::size_t d = 0; d < rank; ++d) elements *= sizes[i * rank + d];
    total += elements;
    offsets[i + 1] = total;
  }
  return offsets;
}

void unpad(const PaddedLayout& layout, std::span<const std::byte> padded, Sizes sizes,
           std::span<std::byte> out) {
  check_same_length("unpad: the array and the layout", padded.size(), layout.total_bytes());
  check_sizes(layout, sizes);
  const std::size_t rank = layout.bounds.size();
  const std::int64_t live =
      rank == 1 ? std::reduce(sizes.begin(), sizes.end()) : packed_offsets(layout, sizes).back();
  check_out_size("unpad", out.size(), live * layout.item_bytes);
  if (rank == 1) return unpad_rows(layout, padded.data(), sizes, out);
  EntryWalker walker(layout);
  Collector collector{padded.data(), out.data()};
  for (std::int64_t i = 0; i < layout.count; ++i)
    walker.walk(collector.from, sizes.subspan(i * rank, rank), walker.steps(), collector);
}

}  // namespace meshwright::inline v1
