// Several slices that run one job, joined by the data-centre network.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "meshwright/topology.hpp"

namespace meshwright::inline v1 {

// Ids are distinct across the slices; coordinates start again in each. Immutable.
class MultiSlice {
 public:
  // Throws unless there is a slice, and no two have an id in common.
  explicit MultiSlice(std::vector<Topology> slices);

  std::span<const Topology> slices() const noexcept { return slices_; }
  std::int64_t num_devices() const noexcept;

  // The position of the slice that has the device, or -1. A binary search.
  std::int32_t find_slice(std::int64_t id) const noexcept;
  // The same, but throws Error("unknown_id").
  std::int32_t id_to_slice(std::int64_t id) const;

 private:
  // Consecutive ids of one slice. A slice that libtpu numbers is one run.
  struct Run {
    std::int32_t first, last, slice;
  };

  void add_runs(std::int32_t slice);

  std::vector<Topology> slices_;
  std::vector<Run> runs_;  // By first id. Empty if there is one slice.
};

}  // namespace meshwright::inline v1
