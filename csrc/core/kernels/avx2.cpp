// The kernels for x86-64 processors with AVX2. Each function carries its own target attribute, so
// the rest of the library runs on any x86-64.
#include "kernels.hpp"

#if defined(__x86_64__) && defined(__GNUC__)

#include <immintrin.h>

#include <algorithm>
#include <bit>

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

// The table entries of eight ids. Eight plain loads are quicker than a gather on AMD processors,
// and on Intel ones with the gather mitigation.
class EightEntries {
 public:
  MESHWRIGHT_AVX2 EightEntries(PackedTable table, const int32_t* ids)
      : entries_(table.entries.data()) {
    const __m256i slots = _mm256_sub_epi32(load(ids), _mm256_set1_epi32(table.first_id));
    const auto last = static_cast<int32_t>(table.entries.size() - 1);
    store(slots_, _mm256_min_epu32(slots, _mm256_set1_epi32(last)));
    asm("" : "+m"(slots_));  // Reloading a slot is cheaper than extracting it from the vector.
  }

  // The entries `i` and `i + 1`, in the low half.
  MESHWRIGHT_AVX2 __m128i pair(int i) const {
    return _mm_insert_epi32(_mm_cvtsi32_si128(entry(i)), entry(i + 1), 1);
  }

 private:
  int32_t entry(int i) const { return static_cast<int32_t>(entries_[slots_[i]]); }

  const std::uint32_t* entries_;
  alignas(32) std::uint32_t slots_[8];
};

template <bool kStream>
MESHWRIGHT_AVX2 void unpack_whole_vectors(PackedTable table, const int32_t* ids, size_t count,
                                          int32_t* out) {
  for (size_t i = 0; i < count; i += 8) {
    const EightEntries entries(table, ids + i);
#pragma GCC unroll 4
    for (int j = 0; j < 8; j += 2) {
      store<kStream>(out + 4 * (i + j), _mm256_cvtepu8_epi32(entries.pair(j)));
    }
  }
  if constexpr (kStream) _mm_sfence();
}

MESHWRIGHT_AVX2 void unpack_coords(PackedTable table, std::span<const int32_t> ids, int32_t* out) {
  const auto address = reinterpret_cast<std::uintptr_t>(out);
  const bool stream = ids.size() * sizeof(Coord) >= kStreamBytes && address % 16 == 0;
  const size_t head = std::min(ids.size(), address / 16 % 2);
  const size_t body = (ids.size() - head) / 8 * 8, tail = head + body;
  const auto middle = stream ? unpack_whole_vectors<true> : unpack_whole_vectors<false>;
  kPortableKernels.unpack_coords(table, ids.first(head), out);
  middle(table, ids.data() + head, body, out + 4 * head);
  kPortableKernels.unpack_coords(table, ids.subspan(tail), out + 4 * tail);
}

constexpr Kernels kAvx2Kernels{"avx2", narrow, all_in_range, coords_to_cells, unpack_coords};

}  // namespace

const Kernels* avx2_kernels() { return __builtin_cpu_supports("avx2") ? &kAvx2Kernels : nullptr; }

}  // namespace meshwright::inline v1::detail

#else

const meshwright::detail::Kernels* meshwright::detail::avx2_kernels() { return nullptr; }

#endif
