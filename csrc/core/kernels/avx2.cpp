// The kernels for x86-64 processors with AVX2. Each function carries its own target attribute, so
// the rest of the library runs on any x86-64.
#include "kernels/kernels.hpp"

#if defined(__x86_64__) && defined(__GNUC__)

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cstring>

#define MESHWRIGHT_AVX2 [[gnu::target("avx2")]]

namespace meshwright::inline v1::detail {
namespace {

using std::int32_t;
using std::size_t;

// An output this large will not stay in cache, so it is written without first being read in.
constexpr size_t kStreamBytes = size_t{8} << 20;

MESHWRIGHT_AVX2 __m256i load(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}

template <bool kStream = false>
MESHWRIGHT_AVX2 void store(void* to, __m256i value) {
  if constexpr (kStream) {
    _mm256_stream_si256(static_cast<__m256i*>(to), value);
  } else {
    _mm256_storeu_si256(static_cast<__m256i*>(to), value);
  }
}

MESHWRIGHT_AVX2 __m256i repeat(const std::array<std::int16_t, 4>& lanes) {
  return _mm256_set1_epi64x(std::bit_cast<long long>(lanes));
}

MESHWRIGHT_AVX2 bool is_zero(__m256i value) { return _mm256_testz_si256(value, value) != 0; }

MESHWRIGHT_AVX2 void narrow(std::span<const std::int64_t> values, int32_t* out) {
  size_t i = 0;
  for (; i + 8 <= values.size(); i += 8) {
    const __m256 a = _mm256_castsi256_ps(load(&values[i]));
    const __m256 b = _mm256_castsi256_ps(load(&values[i + 4]));
    const __m256i low = _mm256_castps_si256(_mm256_shuffle_ps(a, b, 0x88));
    const __m256i high = _mm256_castps_si256(_mm256_shuffle_ps(a, b, 0xDD));
    const __m256i fits = _mm256_cmpeq_epi32(high, _mm256_setzero_si256());
    const __m256i result = _mm256_or_si256(low, _mm256_xor_si256(fits, _mm256_set1_epi32(-1)));
    store(out + i, _mm256_permute4x64_epi64(result, 0xD8));
  }
  kPortableKernels.narrow(values.subspan(i), out + i);
}

MESHWRIGHT_AVX2 bool all_in_range(std::span<const int32_t> values, int32_t first, int32_t count) {
  if (count == 0) return values.empty();
  const __m256i base = _mm256_set1_epi32(first), last = _mm256_set1_epi32(count - 1);
  __m256i even = last, odd = last;
  size_t i = 0;
  for (; i + 16 <= values.size(); i += 16) {
    even = _mm256_max_epu32(even, _mm256_sub_epi32(load(&values[i]), base));
    odd = _mm256_max_epu32(odd, _mm256_sub_epi32(load(&values[i + 8]), base));
  }
  return is_zero(_mm256_xor_si256(_mm256_max_epu32(even, odd), last)) &&
         kPortableKernels.all_in_range(values.subspan(i), first, count);
}

// Packing saturates, so a value too wide for its 16-bit lane is still outside the box.
template <bool kStream>
MESHWRIGHT_AVX2 bool whole_vectors_to_cells(const CellRule& rule, const int32_t* coords,
                                            size_t rows, int32_t base, int32_t* out) {
  const __m256i origin = repeat(rule.origin), stride = repeat(rule.stride);
  const __m256i last = repeat(rule.last), bases = _mm256_set1_epi32(base);
  const __m256i row_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  __m256i highest = last;
  for (size_t i = 0; i < rows; i += 8, coords += 32) {
    const __m256i a = _mm256_sub_epi16(_mm256_packs_epi32(load(coords), load(coords + 8)), origin);
    const __m256i b =
        _mm256_sub_epi16(_mm256_packs_epi32(load(coords + 16), load(coords + 24)), origin);
    highest = _mm256_max_epu16(highest, _mm256_max_epu16(a, b));
    const __m256 ab = _mm256_castsi256_ps(_mm256_madd_epi16(a, stride));
    const __m256 cd = _mm256_castsi256_ps(_mm256_madd_epi16(b, stride));
    const __m256i cells = _mm256_add_epi32(_mm256_castps_si256(_mm256_shuffle_ps(ab, cd, 0x88)),
                                           _mm256_castps_si256(_mm256_shuffle_ps(ab, cd, 0xDD)));
    store<kStream>(out + i, _mm256_add_epi32(_mm256_permutevar8x32_epi32(cells, row_order), bases));
  }
  if constexpr (kStream) _mm_sfence();
  return is_zero(_mm256_xor_si256(highest, last));
}

MESHWRIGHT_AVX2 bool coords_to_cells(const CellRule& rule, std::span<const int32_t> coords,
                                     int32_t base, int32_t* out) {
  const size_t rows = coords.size() / 4;
  const bool stream = rows * sizeof(int32_t) >= kStreamBytes;
  // Stores must be aligned to stream. Otherwise it is the loads, four times as many, that gain.
  const size_t head =
      stream ? -reinterpret_cast<std::uintptr_t>(out) % 32 / sizeof(int32_t)
             : std::min(rows, reinterpret_cast<std::uintptr_t>(coords.data()) / 16 % 2);
  const size_t body = (rows - head) / 8 * 8, tail = head + body;
  const auto middle = stream ? whole_vectors_to_cells<true> : whole_vectors_to_cells<false>;
  return kPortableKernels.coords_to_cells(rule, coords.first(4 * head), base, out) &&
         middle(rule, coords.data() + 4 * head, body, base, out + head) &&
         kPortableKernels.coords_to_cells(rule, coords.subspan(4 * tail), base, out + tail);
}

// Cells stay 16 bits wide until every row has passed, which halves the cost of holding them back.
MESHWRIGHT_AVX2 bool small_coords_to_cells(const CellRule& rule, std::span<const int32_t> coords,
                                           int32_t base, int32_t* out) {
  const size_t rows = coords.size() / 4;
  const size_t head = std::min(rows, reinterpret_cast<std::uintptr_t>(coords.data()) / 16 % 2);
  const size_t groups = (rows - head) / 16, tail = head + 16 * groups;
  const __m256i stride = repeat(rule.stride), last = repeat(rule.last), ones = _mm256_set1_epi16(1);
  __m256i highest = last;
  __m256i held[kSmallBatch / 16];  // Even rows in the low half, odd rows in the high half.
  const int32_t* next = coords.data() + 4 * head;
  for (size_t group = 0; group < groups; ++group) {
    __m256i cells[2];
    for (__m256i& eight : cells) {
      const __m256i a = _mm256_packs_epi32(load(next), load(next + 8));
      const __m256i b = _mm256_packs_epi32(load(next + 16), load(next + 24));
      highest = _mm256_max_epu16(highest, _mm256_max_epu16(a, b));
      const __m256i sums =
          _mm256_packs_epi32(_mm256_madd_epi16(a, stride), _mm256_madd_epi16(b, stride));
      eight = _mm256_madd_epi16(sums, ones);
      next += 32;
    }
    held[group] = _mm256_packs_epi32(cells[0], cells[1]);
  }
  int32_t ends[16];
  if (!is_zero(_mm256_xor_si256(highest, last)) ||
      !kPortableKernels.coords_to_cells(rule, coords.first(4 * head), base, ends) ||
      !kPortableKernels.coords_to_cells(rule, coords.subspan(4 * tail), base, ends + head)) {
    return false;
  }
  const __m256i bases = _mm256_set1_epi32(base);
  for (size_t group = 0; group < groups; ++group) {
    const auto* const halves = reinterpret_cast<const __m128i*>(held + group);
    int32_t* const to = out + head + 16 * group;
    store(to,
          _mm256_add_epi32(_mm256_cvtepu16_epi32(_mm_unpacklo_epi16(halves[0], halves[1])), bases));
    store(to + 8,
          _mm256_add_epi32(_mm256_cvtepu16_epi32(_mm_unpackhi_epi16(halves[0], halves[1])), bases));
  }
  std::copy_n(ends, head, out);
  std::copy_n(ends + head, rows - tail, out + tail);
  return true;
}

// The packed coordinates of eight cells, read from the table. Eight plain loads are quicker than a
// gather on AMD processors, and on Intel ones with the gather mitigation.
class Lookup {
 public:
  explicit Lookup(PackedTable table) : entries_(table.entries) {}

  MESHWRIGHT_AVX2 __m256i operator()(__m256i cells) const {
    alignas(32) std::uint32_t slots[8];
    store(slots, _mm256_min_epu32(cells, _mm256_set1_epi32(static_cast<int>(entries_.size() - 1))));
    asm("" : "+m"(slots));  // Reloading a slot is cheaper than extracting it from the vector.
    const auto at = [&](int i) { return static_cast<int32_t>(entries_[slots[i]]); };
    return _mm256_setr_epi32(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7));
  }

 private:
  std::span<const std::uint32_t> entries_;
};

// The same by arithmetic, which wins because a pod's table does not fit the first-level cache.
// The packed value is linear in the cell and in its quotients by a chip, a row and a layer.
class Divide {
 public:
  // Below 2^21, (cell + 0.5) / divisor in floats truncates exactly, in any rounding mode.
  static bool suits(PackedTable table) {
    return table.full_box != nullptr && table.entries.size() <= size_t{1} << 21;
  }

  MESHWRIGHT_AVX2 explicit Divide(const Geometry& box)
      : origin_(_mm256_set1_epi32(box.origin[0] | box.origin[1] << 8 | box.origin[2] << 16)) {
    const std::int64_t cores = box.devices_per_chip, x = box.bounds[0], y = box.bounds[1];
    const std::int64_t divisors[] = {cores, cores * x, cores * x * y};
    const std::int64_t factors[] = {1 - (cores << 24), 256 - x, 65536 - 256 * y};
    for (int i = 0; i < 3; ++i) {
      inverses_[i] = _mm256_set1_ps(1.0F / static_cast<float>(divisors[i]));
      factors_[i] = _mm256_set1_epi32(static_cast<int32_t>(factors[i]));
    }
  }

  MESHWRIGHT_AVX2 __m256i operator()(__m256i cells) const {
    const __m256 middle = _mm256_add_ps(_mm256_cvtepi32_ps(cells), _mm256_set1_ps(0.5F));
    __m256i packed = _mm256_add_epi32(_mm256_slli_epi32(cells, 24), origin_);
    for (int i = 0; i < 3; ++i) {
      const __m256i quotient = _mm256_cvttps_epi32(_mm256_mul_ps(middle, inverses_[i]));
      packed = _mm256_add_epi32(packed, _mm256_mullo_epi32(quotient, factors_[i]));
    }
    return packed;
  }

 private:
  __m256i origin_;
  __m256 inverses_[3];
  __m256i factors_[3];
};

template <bool kStream, typename Decode>
MESHWRIGHT_AVX2 void unpack_whole_vectors(Decode decode, int32_t first_id,
                                          std::span<const int32_t> ids, int32_t* out) {
  // With even rows in the low half, one shuffle within halves widens two neighbouring rows.
  const __m256i evens_first = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
  const __m256i widen =
      _mm256_or_si256(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3), _mm256_set1_epi32(~0xFF));
  const __m256i first = _mm256_set1_epi32(first_id);
  for (size_t i = 0; i < ids.size(); i += 8) {
    const __m256i packed =
        decode(_mm256_sub_epi32(_mm256_permutevar8x32_epi32(load(&ids[i]), evens_first), first));
    for (int pair = 0; pair < 4; ++pair) {
      const __m256i bytes = _mm256_add_epi32(widen, _mm256_set1_epi32(4 * pair));
      store<kStream>(out + 4 * i + 8 * pair, _mm256_shuffle_epi8(packed, bytes));
    }
  }
  if constexpr (kStream) _mm_sfence();
}

template <bool kStream>
MESHWRIGHT_AVX2 void unpack_body(PackedTable table, std::span<const int32_t> ids, int32_t* out) {
  if (Divide::suits(table)) {
    unpack_whole_vectors<kStream>(Divide(*table.full_box), table.first_id, ids, out);
  } else {
    unpack_whole_vectors<kStream>(Lookup(table), table.first_id, ids, out);
  }
}

MESHWRIGHT_AVX2 void unpack_coords(PackedTable table, std::span<const int32_t> ids, int32_t* out) {
  const auto address = reinterpret_cast<std::uintptr_t>(out);
  const bool stream = ids.size() * sizeof(Coord) >= kStreamBytes && address % 16 == 0;
  const size_t head = std::min(ids.size(), address / 16 % 2);
  const size_t body = (ids.size() - head) / 8 * 8, tail = head + body;
  kPortableKernels.unpack_coords(table, ids.first(head), out);
  (stream ? unpack_body<true> : unpack_body<false>)(table, ids.subspan(head, body), out + 4 * head);
  kPortableKernels.unpack_coords(table, ids.subspan(tail), out + 4 * tail);
}

// Works on the packed coordinates a byte at a time, and sums x, y and z at the end.
template <typename Decode>
MESHWRIGHT_AVX2 void whole_vectors_to_hops(Decode decode, int32_t first_id,
                                           const Geometry& geometry, std::span<const int32_t> a,
                                           const int32_t* b, int32_t* out) {
  const auto [sides, open] = RingBytes(geometry);
  const __m256i first = _mm256_set1_epi32(first_id);
  for (size_t i = 0; i < a.size(); i += 8) {
    const __m256i from = decode(_mm256_sub_epi32(load(&a[i]), first));
    const __m256i to = decode(_mm256_sub_epi32(load(b + i), first));
    const __m256i gap = _mm256_sub_epi8(_mm256_max_epu8(from, to), _mm256_min_epu8(from, to));
    const __m256i round =
        _mm256_or_si256(_mm256_sub_epi8(_mm256_set1_epi32(sides), gap), _mm256_set1_epi32(open));
    const __m256i pairs =
        _mm256_maddubs_epi16(_mm256_min_epu8(gap, round), _mm256_set1_epi32(0x010101));
    store(out + i, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }
}

MESHWRIGHT_AVX2 void hop_distances(PackedTable table, const Geometry& geometry,
                                   std::span<const int32_t> a, const int32_t* b, int32_t* out) {
  const size_t body = a.size() / 8 * 8;
  if (Divide::suits(table)) {
    whole_vectors_to_hops(Divide(geometry), table.first_id, geometry, a.first(body), b, out);
  } else {
    whole_vectors_to_hops(Lookup(table), table.first_id, geometry, a.first(body), b, out);
  }
  kPortableKernels.hop_distances(table, geometry, a.subspan(body), b + body, out + body);
}

// Every row takes the same steps, so no branch depends on a length. Masked lanes are not read.
MESHWRIGHT_AVX2 void pad_short_rows(std::span<const std::byte* const> rows,
                                    const std::int64_t* lengths, std::int64_t row_bytes,
                                    std::span<const std::byte> fill, std::byte* out) {
  int32_t words[2];
  std::memcpy(words, fill.data(), 4);
  std::memcpy(words + 1, fill.data() + fill.size() - 4, 4);
  const __m256i padding = _mm256_set1_epi64x(std::bit_cast<long long>(words));
  const __m256i lanes = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28),
                step = _mm256_set1_epi32(32);
  const auto last = static_cast<int32_t>(row_bytes - 32);
  const __m256i last_lanes = _mm256_add_epi32(lanes, _mm256_set1_epi32(last));
  for (size_t row = 0; row < rows.size(); ++row, out += row_bytes) {
    const __m256i size = _mm256_set1_epi32(static_cast<int32_t>(lengths[row] * fill.size()));
    const auto from = reinterpret_cast<std::uintptr_t>(rows[row]);
    const auto write = [&](int32_t at, __m256i offsets) __attribute__((target("avx2"))) {
      const __m256i live = _mm256_cmpgt_epi32(size, offsets);
      // NOLINTNEXTLINE(performance-no-int-to-ptr): as a pointer, this could be past the array.
      const __m256i data = _mm256_maskload_epi32(reinterpret_cast<const int*>(from + at), live);
      store(out + at, _mm256_or_si256(data, _mm256_andnot_si256(live, padding)));
    };
    __m256i offsets = lanes;
    for (int32_t at = 0; at < last; at += 32, offsets = _mm256_add_epi32(offsets, step))
      write(at, offsets);
    write(last, last_lanes);
  }
}

MESHWRIGHT_AVX2 void unpad_short_rows(const std::byte* rows, std::span<const std::int64_t> lengths,
                                      std::int64_t item_bytes, std::int64_t row_bytes,
                                      std::byte* out) {
  const std::int64_t last = row_bytes - 32;
  for (const std::int64_t length : lengths) {
#pragma GCC unroll 4
    for (std::int64_t at = 0; at < last; at += 32) store(out + at, load(rows + at));
    store(out + last, load(rows + last));
    out += length * item_bytes;
    rows += row_bytes;
  }
}

MESHWRIGHT_AVX2 void stream_lines(std::span<const std::byte> lines, std::byte* out) {
  for (size_t at = 0; at < lines.size(); at += 32) store<true>(out + at, load(&lines[at]));
}

MESHWRIGHT_AVX2 void finish_streaming() { _mm_sfence(); }

constexpr Kernels kAvx2Kernels{
    .name = "avx2",
    .narrow = narrow,
    .all_in_range = all_in_range,
    .coords_to_cells = coords_to_cells,
    .small_coords_to_cells = small_coords_to_cells,
    .unpack_coords = unpack_coords,
    .hop_distances = hop_distances,
    .pad_short_rows = pad_short_rows,
    .unpad_short_rows = unpad_short_rows,
    .stream_lines = stream_lines,
    .finish_streaming = finish_streaming,
};

}  // namespace

const Kernels* avx2_kernels() { return __builtin_cpu_supports("avx2") ? &kAvx2Kernels : nullptr; }

}  // namespace meshwright::inline v1::detail

#else

const meshwright::detail::Kernels* meshwright::detail::avx2_kernels() { return nullptr; }

#endif
