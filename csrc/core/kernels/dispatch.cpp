#include <atomic>
#include <limits>

#include "base/message.hpp"
#include "kernels/kernels.hpp"
#include "meshwright/kernel_path.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

std::atomic<const Kernels*> chosen{nullptr};
std::atomic<int> thread_limit{1};

std::vector<const Kernels*> runnable() {
  std::vector<const Kernels*> tables{avx2_kernels(), neon_kernels(), &kPortableKernels};
  std::erase(tables, nullptr);
  return tables;
}

}  // namespace

const Kernels& detail::kernels() {
  const Kernels* table = chosen.load(std::memory_order_relaxed);
  if (table == nullptr) {
    const Kernels* fastest = runnable().front();
    if (chosen.compare_exchange_strong(table, fastest)) table = fastest;
  }
  return *table;
}

std::optional<CellRule> CellRule::of(const Geometry& geometry) {
  constexpr std::int64_t kLargest = std::numeric_limits<std::int16_t>::max();
  CellRule rule{};
  std::int64_t stride = 1;
  for (const int axis : {3, 0, 1, 2}) {
    const std::int64_t origin = axis < 3 ? geometry.origin[axis] : 0;
    const std::int64_t size = axis < 3 ? geometry.bounds[axis] : geometry.devices_per_chip;
    if (origin + size > kLargest || (size > 1 && stride > kLargest)) return std::nullopt;
    rule.origin[axis] = static_cast<std::int16_t>(origin);
    rule.last[axis] = static_cast<std::int16_t>(size - 1);
    rule.stride[axis] = static_cast<std::int16_t>(size > 1 ? stride : 0);
    stride *= size;
  }
  return rule;
}

std::vector<std::string_view> kernel_paths() {
  std::vector<std::string_view> names;
  for (const Kernels* table : runnable()) names.push_back(table->name);
  return names;
}

int max_threads() noexcept { return thread_limit.load(std::memory_order_relaxed); }

void set_max_threads(int count) {
  if (count < 1)
    refuse("bad_number", "the number of threads is ", count, "; it must be at least 1");
  thread_limit.store(count);
}

std::string_view kernel_path() { return kernels().name; }

void set_kernel_path(std::string_view name) {
  for (const Kernels* table : runnable()) {
    if (table->name == name) return chosen.store(table);
  }
  refuse("unknown_kernel_path", "this processor has no kernel path ", quote(name), "; it has ",
         join(kernel_paths(), ", "));
}

}  // namespace meshwright::inline v1
