#include "meshwright/buckets.hpp"

#include <algorithm>
#include <functional>

#include "base/message.hpp"
#include "base/numbers.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

void check_size(std::int64_t value, std::string_view what) {
  if (value < 1 || value > kMaxBucketSize)
    refuse("bad_buckets", what, " is ", value, "; it must be in 1..2^62");
}

void check_bucket_count(std::size_t count) {
  if (count > kMaxBuckets)
    fail(Fault::kLimit, "too_many_buckets", "there would be more than ", kMaxBuckets, " buckets");
}

void check_length(std::int64_t length, std::int64_t most, std::int64_t entry) {
  if (length >= 0 && length <= most) return;
  refuse(length < 0 ? "negative_dim" : "over_bound",
         entry < 0 ? "the length" : concat("length ", entry), " is ", length,
         "; the buckets cover 0..", most);
}

// The sizes worth considering, ascending, and how many lengths each one holds. Position 0 stands
// for having no bucket yet.
struct Candidates {
  std::vector<std::int64_t> size{0}, held{0};
};

Candidates find_candidates(std::span<const std::int64_t> lengths, std::int64_t multiple,
                           std::optional<std::int64_t> limit) {
  std::vector<std::int64_t> rounded;
  rounded.reserve(lengths.size());
  for (const std::int64_t length : lengths) {
    check_length(length, limit.value_or(kMaxBucketSize), std::ssize(rounded));
    const std::int64_t size = std::max<std::int64_t>(1, ceil_div(length, multiple)) * multiple;
    rounded.push_back(std::min(size, limit.value_or(size)));
  }
  std::ranges::sort(rounded);
  Candidates found;
  for (std::size_t i = 0; i < rounded.size(); ++i) {
    if (i + 1 < rounded.size() && rounded[i + 1] == rounded[i]) continue;
    found.size.push_back(rounded[i]);
    found.held.push_back(static_cast<std::int64_t>(i + 1));
  }
  if (limit && *limit != found.size.back()) {
    found.size.push_back(*limit);
    found.held.push_back(found.held.back());
  }
  return found;
}

// Given `total[p]`, the least padded total of the lengths up to candidate p, allows one more
// bucket:
//
//   next[i] = min over p < i of total[p] + size[i] * (held[i] - held[p])
//
// Each p is a line in size[i], with falling slope, so their lower envelope gives this in linear
// time. `first` is the lowest p that has a total, and `choice[i]` receives the best p.
std::vector<std::int64_t> add_bucket(const Candidates& c, const std::vector<std::int64_t>& total,
                                     std::int32_t first, std::int32_t* choice) {
  __extension__ using Wide = __int128;
  const auto hides = [&](std::int32_t a, std::int32_t b, std::int32_t p) {  // Do a and p hide b?
    return Wide{total[p] - total[a]} * (c.held[b] - c.held[a]) <=
           Wide{total[b] - total[a]} * (c.held[p] - c.held[a]);
  };
  std::vector<std::int64_t> next(total.size());
  std::vector<std::int32_t> envelope;
  std::size_t head = 0;
  for (std::int32_t i = first + 1; i < std::ssize(total); ++i) {
    while (envelope.size() >= head + 2 &&
           hides(envelope[envelope.size() - 2], envelope.back(), i - 1))
      envelope.pop_back();
    envelope.push_back(i - 1);
    const auto through = [&](std::int32_t p) {
      return total[p] + c.size[i] * (c.held[i] - c.held[p]);
    };
    while (head + 1 < envelope.size() && through(envelope[head + 1]) <= through(envelope[head]))
      ++head;
    choice[i] = envelope[head];
    next[i] = through(envelope[head]);
  }
  return next;
}

}  // namespace

Buckets::Buckets(std::vector<std::int64_t> sizes) : sizes_(std::move(sizes)) {
  if (sizes_.empty()) refuse("bad_buckets", "there must be at least one bucket");
  check_bucket_count(sizes_.size());
  for (const std::int64_t size : sizes_) check_size(size, "a bucket's size");
  if (const auto at = std::ranges::adjacent_find(sizes_, std::greater_equal());
      at != sizes_.end()) {
    refuse("bad_buckets", "bucket sizes must ascend, but ", at[1], " follows ", at[0]);
  }
}

Buckets Buckets::doubling(std::int64_t start, std::int64_t limit,
                          std::optional<std::int64_t> step) {
  check_size(start, "start");
  check_size(limit, "limit");
  check_size(step.value_or(1), "step");
  std::vector<std::int64_t> sizes;
  for (std::int64_t size = start; size < limit; size += std::min(size, step.value_or(size))) {
    sizes.push_back(size);
    check_bucket_count(sizes.size());
  }
  sizes.push_back(limit);
  return Buckets(std::move(sizes));
}

Buckets Buckets::fit(std::span<const std::int64_t> lengths, std::int64_t count,
                     std::int64_t multiple, std::optional<std::int64_t> limit) {
  check_size(count, "count");
  check_size(multiple, "multiple");
  check_size(limit.value_or(1), "limit");
  if (lengths.empty()) refuse("bad_buckets", "fitting buckets takes at least one length");
  const Candidates candidates = find_candidates(lengths, multiple, limit);
  const std::int64_t width = std::ssize(candidates.size);
  if (count >= width - 1) return Buckets({candidates.size.begin() + 1, candidates.size.end()});
  if (count > kMaxFitStates / width ||
      candidates.size.back() > kMaxBucketSize / std::ssize(lengths)) {
    fail(Fault::kLimit, "fit_too_large", count, " buckets for ", width - 1,
         " distinct lengths up to ", candidates.size.back(),
         " is past the limits of 2^27 for the product of the two counts, and 2^62 for the padded "
         "total; a larger multiple reduces the first");
  }

  std::vector<std::int64_t> total(width);
  for (std::int64_t i = 0; i < width; ++i) total[i] = candidates.size[i] * candidates.held[i];
  std::vector<std::int32_t> choices(count * width);
  for (std::int32_t used = 1; used < count; ++used)
    total = add_bucket(candidates, total, used, &choices[used * width]);
  std::vector<std::int64_t> sizes(count);
  for (std::int64_t used = count, i = width - 1; used-- > 0; i = choices[used * width + i])
    sizes[used] = candidates.size[i];
  return Buckets(std::move(sizes));
}

std::int64_t Buckets::round_up(std::int64_t length) const {
  check_length(length, sizes_.back(), -1);
  return *std::ranges::lower_bound(sizes_, length);
}

void Buckets::round_up(std::span<std::int64_t> lengths) const {
  for (std::int64_t i = 0; i < std::ssize(lengths); ++i) check_length(lengths[i], sizes_.back(), i);
  for (std::int64_t& length : lengths) {
    const std::int64_t* low = sizes_.data();  // A search without branches, as lengths are random.
    for (std::size_t left = sizes_.size(); left > 1; left -= left / 2)
      low += low[left / 2 - 1] < length ? left / 2 : 0;
    length = *low;
  }
}

}  // namespace meshwright::inline v1
