// A program's collectives, the seconds that they keep the network busy, and plans that lessen them.
//
// Each collective becomes the messages of the algorithm that libtpu picks for its groups, and
//
//   seconds = times * (3 us + latency + busiest link's bytes / (0.87 * link rate)
//                                     + bytes to other slices / (0.33 * network rate))
//
// This is a prediction of the network's busy time, much of which a real step hides behind
// computation. docs/traffic.md has the rules and their errors. Results are the same on every
// machine, and all is safe from any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "meshwright/catalogue.hpp"
#include "meshwright/placement.hpp"

namespace meshwright::inline v1 {

// The most devices in a slice that is timed.
inline constexpr std::int32_t kMaxTimedDevices = 1 << 16;

// A ragged all-to-all is timed as a full and even one.
enum class CollectiveKind : std::uint8_t {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kPermute,
};

struct Collective {
  CollectiveKind kind = CollectiveKind::kAllReduce;
  double bytes = 0;  // On one device: the result of an all-gather, the operands of the others.
  double times = 1;
  std::size_t table = 0;  // Its groups, in Traffic::tables.
  // Permutes with the same number are in flight together. They run as often as the first.
  std::optional<std::int64_t> wave;
};

struct Traffic {
  // Rows of mesh positions, in each group's order. For a permute, rows of (source, target).
  std::vector<Groups> tables;
  std::vector<Collective> collectives;
};

// The seconds of each collective, all its runs included, when ids[p] plays position p. A wave's
// time is shared among its permutes by their bytes. The ids need not fill the slices, which must
// have equal bounds and links.
std::vector<double> time_traffic(const MultiSlice& job, std::span<const std::int32_t> ids,
                                 const Traffic& traffic, const Rates& rates);

// As plan_job, but searches for the least seconds. The result is never slower than plan_job's. The
// request's weights and collectives still define its cost.
JobPlan plan_for_traffic(const MultiSlice& job, const MeshRequest& request, const Traffic& traffic,
                         const Rates& rates);

// For a program that is not known: returns `mesh` itself, or a placement of the same devices in
// which hosts are uniform, are blocks if any was, and the ring collectives are at least 1% quicker
// in all. Each axis is timed alone, and weighs four times the one before. No axis's ring collective
// or all-to-all is over 1% slower, but a permute along any but the last axis may be, as may a
// collective over axes that are not adjacent. The slice must be complete, and the mesh must fill
// it.
Mesh improve_mesh(const Topology& topology, const Mesh& mesh, const Rates& rates);

}  // namespace meshwright::inline v1
