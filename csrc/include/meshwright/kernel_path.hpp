// Which instruction set the batch calls use. Every path gives the same results.
#pragma once

#include <string_view>
#include <vector>

namespace meshwright::inline v1 {

// The paths that this processor can run, fastest first. The last is always "portable".
std::vector<std::string_view> kernel_paths();

// The path in use, at first the fastest.
std::string_view kernel_path();

// Chooses the path for every thread. Throws Error unless `name` is one of kernel_paths().
void set_kernel_path(std::string_view name);

}  // namespace meshwright::inline v1
