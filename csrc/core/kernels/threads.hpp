// Shares a very large batch between threads, if the user has allowed that.
#pragma once

#include <algorithm>
#include <cstddef>
#include <future>
#include <vector>

#include "meshwright/kernel_path.hpp"

namespace meshwright::inline v1::detail {

// Calls work(begin, end) on parts of 0..count, which together move `bytes` of memory.
void share_out(std::size_t count, std::size_t bytes, auto work) {
  constexpr std::size_t kLeastBytesEach = std::size_t{16} << 20;
  const std::size_t parts =
      std::min({bytes / kLeastBytesEach, count, static_cast<std::size_t>(max_threads())});
  if (parts < 2) return work(0, count);
  std::vector<std::future<void>> others;
  others.reserve(parts - 1);
  for (std::size_t part = 1; part < parts; ++part) {
    // With both policies allowed, a part that gets no thread is run by get() instead.
    others.push_back(std::async(std::launch::async | std::launch::deferred, work,
                                count * part / parts, count * (part + 1) / parts));
  }
  work(0, count / parts);
  for (auto& other : others) other.get();
}

}  // namespace meshwright::inline v1::detail
