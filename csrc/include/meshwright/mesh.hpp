// A logical mesh: named axes, and the id of the device at each position.
//
// A *position* is an index into the row-major mesh. Both classes are immutable values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "meshwright/error.hpp"

namespace meshwright::inline v1 {

inline constexpr std::int32_t kMaxMeshAxes = 31;

// Replaces one size of -1, and throws unless the sizes then multiply to `num_devices`.
std::vector<std::int64_t> resolve_mesh_shape(std::span<const std::int64_t> sizes,
                                             std::int64_t num_devices);

// Equally long rows, each of which runs a collective among itself.
class Groups {
 public:
  // Throws unless `size` is positive and divides the number of members.
  Groups(std::size_t size, std::vector<std::int32_t> members);

  std::size_t count() const noexcept { return members_.size() / size_; }
  std::size_t size() const noexcept { return size_; }
  // Group after group.
  std::span<const std::int32_t> members() const noexcept { return members_; }
  // For group < count().
  std::span<const std::int32_t> operator[](std::size_t group) const noexcept {
    return members().subspan(group * size_, size_);
  }

  friend bool operator==(const Groups&, const Groups&) = default;

 private:
  std::size_t size_;
  std::vector<std::int32_t> members_;
};

// A mesh knows no topology, so its ids are checked only when it is scored on one.
class Mesh {
 public:
  // One size may be -1. Without names, the axes are axis0, axis1 and so on. Throws unless the names
  // are distinct, and there is a name for each size and an id for each position.
  Mesh(std::vector<std::string> names, std::span<const std::int64_t> sizes,
       std::vector<std::int32_t> ids);

  std::span<const std::string> names() const noexcept { return names_; }
  std::span<const std::int64_t> sizes() const noexcept { return sizes_; }
  std::span<const std::int32_t> ids() const noexcept { return ids_; }

  // The number of the axis with this name. Throws Error("unknown_axis").
  std::int32_t axis(std::string_view name) const;

  // The ids that differ only along these axes, of which the first varies slowest. The groups are
  // row-major in the other axes. Of the 2x3 mesh [[0, 1, 2], [3, 4, 5]],
  //   {0} gives [0, 3], [1, 4], [2, 5];  {1, 0} gives [0, 3, 1, 4, 2, 5];  {} gives each id alone.
  // Throws if an axis is unknown or repeated. Linear time.
  Groups groups(std::span<const std::int32_t> axes) const;

  friend bool operator==(const Mesh&, const Mesh&) = default;

 private:
  std::vector<std::string> names_;
  std::vector<std::int64_t> sizes_;
  std::vector<std::int32_t> ids_;
};

}  // namespace meshwright::inline v1
