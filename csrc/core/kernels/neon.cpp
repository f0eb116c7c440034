// The kernels for 64-bit Arm, which always has NEON. Padding uses the portable memcpy and memset.
#include "kernels/kernels.hpp"

#if defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__

#include <arm_neon.h>

namespace meshwright::inline v1::detail {
namespace {

using std::int32_t;
using std::size_t;
using std::uint32_t;

uint32x4_t load(const int32_t* from) { return vreinterpretq_u32_s32(vld1q_s32(from)); }
void store(int32_t* to, uint32x4_t value) { vst1q_s32(to, vreinterpretq_s32_u32(value)); }

// As unsigned numbers, negative values saturate to all ones, as do those that are too large.
void narrow(std::span<const std::int64_t> values, int32_t* out) {
  const auto pair = [&](size_t i) {
    return vqmovn_u64(vreinterpretq_u64_s64(vld1q_s64(&values[i])));
  };
  size_t i = 0;
  for (; i + 4 <= values.size(); i += 4) store(out + i, vcombine_u32(pair(i), pair(i + 2)));
  kPortableKernels.narrow(values.subspan(i), out + i);
}

bool all_in_range(std::span<const int32_t> values, int32_t first, int32_t count) {
  uint32x4_t highest = vdupq_n_u32(0);
  size_t i = 0;
  for (; i + 4 <= values.size(); i += 4)
    highest = vmaxq_u32(highest, vsubq_u32(load(&values[i]), vdupq_n_u32(first)));
  return (i == 0 || vmaxvq_u32(highest) < static_cast<uint32_t>(count)) &&
         kPortableKernels.all_in_range(values.subspan(i), first, count);
}

// The structured load sorts four rows into a vector for each axis.
bool coords_to_cells(const CellRule& given, std::span<const int32_t> coords, int32_t base,
                     int32_t* out) {
  const CellRule rule = given;
  uint32x4_t outside = vdupq_n_u32(0);
  size_t row = 0;
  for (; 4 * (row + 4) <= coords.size(); row += 4) {
    const int32x4x4_t axes = vld4q_s32(&coords[4 * row]);
    uint32x4_t cells = vdupq_n_u32(base);
    for (int axis = 0; axis < 4; ++axis) {
      const uint32x4_t offset =
          vsubq_u32(vreinterpretq_u32_s32(axes.val[axis]), vdupq_n_u32(rule.origin[axis]));
      outside = vorrq_u32(outside, vcgtq_u32(offset, vdupq_n_u32(rule.last[axis])));
      cells = vmlaq_n_u32(cells, offset, rule.stride[axis]);
    }
    store(out + row, cells);
  }
  return vmaxvq_u32(outside) == 0 &&
         kPortableKernels.coords_to_cells(rule, coords.subspan(4 * row), base, out + row);
}

uint8x16_t four_entries(PackedTable table, const int32_t* ids) {
  return vreinterpretq_u8_u32(
      uint32x4_t{table[ids[0]], table[ids[1]], table[ids[2]], table[ids[3]]});
}

void unpack_coords(PackedTable table, std::span<const int32_t> ids, int32_t* out) {
  size_t i = 0;
  for (; i + 4 <= ids.size(); i += 4) {
    const uint8x16_t packed = four_entries(table, &ids[i]);
    const uint16x8_t low = vmovl_u8(vget_low_u8(packed)), high = vmovl_high_u8(packed);
    store(out + 4 * i, vmovl_u16(vget_low_u16(low)));
    store(out + 4 * i + 4, vmovl_high_u16(low));
    store(out + 4 * i + 8, vmovl_u16(vget_low_u16(high)));
    store(out + 4 * i + 12, vmovl_high_u16(high));
  }
  kPortableKernels.unpack_coords(table, ids.subspan(i), out + 4 * i);
}

void hop_distances(PackedTable table, const Geometry& geometry, std::span<const int32_t> a,
                   const int32_t* b, int32_t* out) {
  const auto repeat = [](uint32_t bytes) { return vreinterpretq_u8_u32(vdupq_n_u32(bytes)); };
  const RingBytes rings(geometry);
  size_t i = 0;
  for (; i + 4 <= a.size(); i += 4) {
    const uint8x16_t gap = vandq_u8(
        vabdq_u8(four_entries(table, &a[i]), four_entries(table, b + i)), repeat(0xFFFFFF));
    const uint8x16_t round = vorrq_u8(vsubq_u8(repeat(rings.sides), gap), repeat(rings.open));
    store(out + i, vpaddlq_u16(vpaddlq_u8(vminq_u8(gap, round))));
  }
  kPortableKernels.hop_distances(table, geometry, a.subspan(i), b + i, out + i);
}

constexpr Kernels kNeonKernels{
    .name = "neon",
    .narrow = narrow,
    .all_in_range = all_in_range,
    .coords_to_cells = coords_to_cells,
    .unpack_coords = unpack_coords,
    .hop_distances = hop_distances,
};

}  // namespace

const Kernels* neon_kernels() { return &kNeonKernels; }

}  // namespace meshwright::inline v1::detail

#else

const meshwright::detail::Kernels* meshwright::detail::neon_kernels() { return nullptr; }

#endif
