// Hands out slices of a pod. Queue policy is the caller's.
//
// Shapes count chips, and grants are made of whole hosts. Every decision is a function of the
// allocator's state alone. Every method locks, so any number of threads may share one allocator. A
// method that throws has changed nothing, and a shape that does not fit is never an exception.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "meshwright/topology.hpp"

namespace meshwright::inline v1 {

namespace detail {
struct GrantRecord;
class Pool;
}  // namespace detail

inline constexpr std::int32_t kMaxPoolHosts = 1 << 20;
// An end time that is not known.
inline constexpr double kForever = std::numeric_limits<double>::infinity();

enum class FabricModel : std::uint8_t {
  kBox,   // A slice is a contiguous box.
  kCube,  // A slice is any free cubes, joined by optical switches, or an aligned part of one cube.
};

struct AllocatorOptions {
  std::optional<FabricModel>
      model;                // By default, cubes if the pod's fabric has them and they tile it.
  bool rotate = true;       // A shape's axes may lie along any of the pod's.
  bool cross_seam = false;  // A box may run over a wraparound link.
};

enum class Obstacle : std::uint8_t {
  kNone,        // It fits now.
  kIllegal,     // The model has no such shape.
  kNever,       // It would not fit even an empty pod.
  kTooFewFree,  // Fewer hosts are free than it needs.
  kFragmented,  // Enough are free, but not together.
};

struct Explanation {
  Obstacle obstacle;
  std::string message;
};

// A place in the pod. An immutable handle, which outlives its release and its allocator.
class Grant {
 public:
  explicit Grant(std::shared_ptr<const detail::GrantRecord> record) : record_(std::move(record)) {}

  // Ids count up from 1 and are never reused.
  std::int64_t id() const noexcept;
  Extent shape() const noexcept;
  // The pod's host numbers, in the job's rank order.
  std::vector<std::int32_t> hosts() const;
  // The lowest chip of the box, or of each cube, in the pod's coordinates.
  std::vector<Chip> origins() const;
  // The pod axis that each of the job's axes lies along.
  std::array<std::int32_t, 3> axes() const noexcept;
  // The slice as its job sees it, with the shape asked for and numbered from zero. Host i of it is
  // hosts()[i]. Built on each call.
  Topology topology() const;

  const detail::GrantRecord& record() const noexcept { return *record_; }
  friend bool operator==(const Grant&, const Grant&) = default;

 private:
  std::shared_ptr<const detail::GrantRecord> record_;
};

// A place that is held for a job from `start` on. Until then it takes only jobs that end in time.
struct Reservation {
  Grant place;
  double start;  // Minus infinity if the place is free already.

  friend bool operator==(const Reservation&, const Reservation&) = default;
};

struct EvictionCost {
  Grant grant;
  double cost;
};

class Allocator {
 public:
  // The pod must be complete, with hosts that are equal blocks of chips.
  explicit Allocator(const Topology& pod, const AllocatorOptions& options = {});
  // A what-if copy. It knows the grants made so far, and shares nothing that can change.
  Allocator(const Allocator& other);
  Allocator(Allocator&& other) noexcept;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator();

  // `end` is when the job is expected to finish, on any clock. Throws Error("illegal_shape").
  std::optional<Grant> allocate(const Extent& shape, double end = kForever);
  // At this lowest chip, unrotated. A shape of several cubes takes an origin for each.
  std::optional<Grant> allocate_at(const Extent& shape, std::span<const Chip> origins,
                                   double end = kForever);
  // All of the shapes or none, in the order given. They are placed largest first, without
  // backtracking.
  std::optional<std::vector<Grant>> allocate_group(std::span<const Extent> shapes,
                                                   double end = kForever);
  // Throws Error("unknown_grant") for one that is released already or another allocator's.
  void release(const Grant& grant);
  void set_end(const Grant& grant, double end);

  // Both return the grants on those hosts. A grant on a down host stands until it is released.
  std::vector<Grant> mark_down(std::span<const std::int64_t> hosts);
  std::vector<Grant> mark_up(std::span<const std::int64_t> hosts);

  Explanation explain(const Extent& shape, double end = kForever) const;
  // The shapes that fit now and lie within no other that does, most chips first.
  std::vector<Extent> largest_shapes() const;
  // The legal shape of this many chips that is nearest a cube, if there is one.
  std::optional<Extent> compact_shape(std::int64_t chips) const;

  // When the shape will fit if grants end as expected: minus infinity for now, nothing for never.
  std::optional<double> earliest_fit(const Extent& shape) const;
  // Holds the place of earliest_fit(). Reservations never overlap each other.
  std::optional<Reservation> reserve(const Extent& shape);
  // Turns a reservation into a grant, at its place or any other, if the shape fits now.
  std::optional<Grant> claim(const Reservation& reservation, double end = kForever);
  void cancel(const Reservation& reservation);

  // The set of `evictable` grants of least total cost, and then fewest, whose release lets the
  // shape fit. It is empty if the shape fits already, and absent if no set would help.
  std::optional<std::vector<Grant>> cheapest_eviction(
      const Extent& shape, std::span<const EvictionCost> evictable) const;

  std::optional<Grant> find_grant(std::int64_t id) const;
  std::vector<Grant> grants() const;  // By id.
  std::vector<Reservation> reservations() const;
  std::vector<std::int32_t> down_hosts() const;
  std::int32_t num_free_hosts() const;
  const Topology& pod() const noexcept;
  const AllocatorOptions& options() const noexcept;

  // A versioned, checksummed snapshot. Its restored grants are new handles with the same ids.
  std::string to_bytes() const;
  static Allocator from_bytes(std::string_view bytes);

  // Recomputes the free hosts from the grants, and throws Error("corrupt_state") on a difference.
  void audit() const;

 private:
  explicit Allocator(std::unique_ptr<detail::Pool> pool);

  mutable std::mutex mutex_;
  std::unique_ptr<detail::Pool> pool_;
};

}  // namespace meshwright::inline v1
