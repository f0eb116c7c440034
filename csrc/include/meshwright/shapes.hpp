// Shape tensors, and XLA's bounded dynamic shapes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "meshwright/error.hpp"

namespace meshwright::inline v1 {

inline constexpr std::size_t kMaxTensorRank = 254;

// Checks a shape against TensorFlow's limits, and returns how many elements it has. The running
// product must fit an int64 even if a zero follows. An error names `entry` unless it is negative.
std::int64_t count_elements(std::span<const std::int64_t> dims, std::int64_t entry = -1);

// A shape such as s32[<=3,4], whose first dimension may be anything up to 3.
//
// On XLA's CPU back end its buffer holds the live elements, packed row-major from the start; then
// unused bytes up to the size of the bounds; then, if any dimension is dynamic, a native int32 size
// for every dimension. TPUs lay the buffer out differently.
class BoundedShape {
 public:
  BoundedShape(std::string_view element_type, std::vector<std::int64_t> bounds,
               std::vector<bool> dynamic);
  // A layout such as {1,0} may follow, if it is the row-major one. Throws Error("bad_shape_text").
  static BoundedShape parse(std::string_view text);
  std::string to_string() const;

  std::string_view element_type() const noexcept { return element_type_; }
  const std::vector<std::int64_t>& bounds() const noexcept { return bounds_; }
  const std::vector<bool>& dynamic() const noexcept { return dynamic_; }
  std::int64_t data_bytes() const noexcept { return data_bytes_; }
  std::int64_t buffer_bytes() const noexcept;

  // Throws unless each size is within its bound, and equal to it where the dimension is static.
  void check_sizes(std::span<const std::int64_t> sizes) const;
  // Both check the buffer's length and the sizes.
  std::vector<std::int64_t> read_sizes(std::span<const std::byte> buffer) const;
  void write_sizes(std::span<const std::int64_t> sizes, std::span<std::byte> buffer) const;

  friend bool operator==(const BoundedShape&, const BoundedShape&) = default;

 private:
  void check_length(std::size_t length) const;

  std::string_view element_type_;  // Of a literal.
  std::vector<std::int64_t> bounds_;
  std::vector<bool> dynamic_;
  std::int64_t data_bytes_ = 0;
};

}  // namespace meshwright::inline v1
