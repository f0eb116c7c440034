#pragma once

#include <doctest/doctest.h>

#include <random>
#include <string>

#include "meshwright/kernel_path.hpp"
#include "meshwright/topology.hpp"

namespace testing {

// The kind of the Error that `action` throws, or "ok".
std::string kind_of(auto action) {
  try {
    action();
  } catch (const meshwright::Error& error) {
    return error.kind();
  }
  return "ok";
}

void on_each_kernel_path(auto action) {
  for (const std::string_view path : meshwright::kernel_paths()) {
    INFO("kernel path ", std::string(path));
    meshwright::set_kernel_path(path);
    action();
  }
  meshwright::set_kernel_path(meshwright::kernel_paths().front());
}

inline meshwright::Topology grid(meshwright::Extent bounds, int devices_per_chip = 1,
                                 meshwright::Wrap wrap = {}, bool twisted = false) {
  return meshwright::Topology(meshwright::GridSpec{{{}, bounds, devices_per_chip, wrap, twisted}});
}

// The same numbers on every run.
class Random {
 public:
  int below(std::size_t limit) { return static_cast<int>(engine_() % limit); }

 private:
  std::mt19937 engine_{1};  // NOLINT(bugprone-random-generator-seed)
};

}  // namespace testing
