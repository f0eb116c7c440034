// Which instruction set the batch calls use, and how many threads. Results never depend on either.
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

// How many threads coords_to_ids and pad may use on a batch of 32 MB or more. It starts at 1, so no
// thread is started unless asked for. Each ends before the call returns.
int max_threads() noexcept;
void set_max_threads(int count);

}  // namespace meshwright::inline v1
