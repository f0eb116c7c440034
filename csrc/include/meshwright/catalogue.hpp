// The built-in generations of hardware, and the slices that they come in.
//
// The table is written from the Python package's generations.json, so both give the same slices.
// Generations that a Python program registers are not in it. All is safe from any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "meshwright/topology.hpp"

namespace meshwright::inline v1 {

// In bytes a second, one way.
struct Rates {
  double link = 0;     // Of one link between chips.
  double network = 0;  // A chip's share of the network between slices.
};

struct Generation {
  Fabric fabric;                      // Its `generation` is the name.
  std::int32_t devices_per_chip = 1;  // 1 where two cores act as one megacore.
  bool is_flat = false;               // Every slice is one chip deep.
  Rates rates;                        // 0 where none is known.
};

// What a caller says about a slice. Whatever is absent is left to the generation's rules.
struct SliceOverrides {
  LinkOverrides links;
  std::optional<std::int32_t> devices_per_chip;
  std::optional<Extent> chips_per_host_bounds;  // By default 2x2x1.
  std::int32_t first_id = 0;
  std::int32_t first_host = 0;
};

// By its name, or by the cloud service's, JAX's or GKE's, in any letter case: "v5e", "v5litepod",
// "TPU v5 lite" or "tpu-v5-lite-podslice". Throws Error("unknown_generation").
Generation generation(std::string_view name);

// Why no slice of this hardware could have these bounds, whether sold or not; nothing if one could.
// With `has_own_hosts`, the hosts need not be 2x2x1 chips.
std::optional<std::string> why_no_slice(const Generation& family, const Extent& bounds,
                                        bool has_own_hosts);

// A complete slice with the generation's links and devices. Throws Error("bad_shape") for the
// reasons of why_no_slice(). For example, make_slice(generation("v5p"), {8, 8, 8}) wraps on every
// axis, and an Allocator hands it out in cubes.
Topology make_slice(const Generation& family, const Extent& bounds,
                    const SliceOverrides& overrides = {});

}  // namespace meshwright::inline v1
