#include "meshwright/shapes.hpp"

#include <algorithm>

#include "meshwright/buckets.hpp"
#include "meshwright/padding.hpp"
#include "meshwright/ragged.hpp"
#include "testing.hpp"

using namespace meshwright;
using namespace testing;

TEST_CASE("rows of every length pad and come back") {
  on_each_kernel_path([] {
    for (const std::int64_t width : {1, 8, 13, 16, 128, 200}) {
      for (const bool left : {false, true}) {
        std::vector<std::vector<std::int32_t>> rows;
        std::vector<const std::byte*> data;
        std::vector<std::int64_t> sizes;
        std::vector<std::int32_t> want, joined;
        for (std::int32_t size = 0; size <= width; ++size) {
          data.push_back(reinterpret_cast<const std::byte*>(rows.emplace_back(size, size).data()));
          sizes.push_back(size);
          joined.insert(joined.end(), size, size);
          for (std::int64_t i = 0; i < width; ++i)
            want.push_back((left ? width - 1 - i : i) < size ? size : -2);
        }
        const PaddedLayout layout{width + 1, {width}, 4, left};
        const std::int32_t fill[] = {-2};
        std::vector<std::int32_t> padded(want.size()), back(joined.size());
        pad(layout, {data, sizes}, std::as_bytes(std::span(fill)),
            std::as_writable_bytes(std::span(padded)));
        unpad(layout, std::as_bytes(std::span(padded)), sizes,
              std::as_writable_bytes(std::span(back)));
        CHECK(padded == want);
        CHECK(back == joined);
      }
    }
  });
}

TEST_CASE("a bounded buffer keeps its sizes") {
  const BoundedShape shape = BoundedShape::parse("s8[<=3,<=3]");
  std::vector<std::byte> buffer(17);
  const std::vector<std::int64_t> sizes{2, 1};
  shape.write_sizes(sizes, buffer);
  CHECK(shape.read_sizes(buffer) == sizes);
  buffer.back() = std::byte{0x80};
  CHECK(kind_of([&] { shape.read_sizes(buffer); }) == "bad_sizes");
}

TEST_CASE("fitted buckets sit on the clusters") {
  const std::int64_t lengths[] = {9, 10, 10, 100, 98, 1000};
  CHECK(Buckets::fit(lengths, 3).sizes() == std::vector<std::int64_t>{10, 100, 1000});
}

TEST_CASE("read, decide, write") {
  const std::vector<std::int16_t> values{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  const auto read = [&] {
    const std::vector<std::int64_t> shape{4, 3}, offsets{0, 3, 4};
    return Ragged::from_offsets(std::as_bytes(std::span(values)), shape, 2, offsets);
  };
  PadRule rule;
  rule.bounds.values = {Buckets({1, 2}), std::int64_t{1}};
  rule.multiples.values = {1, 2};
  Ragged batch = read();
  CHECK(kind_of([&] { rule.fit(batch); }) == "over_bound");
  rule.truncate = true;
  const PaddedLayout layout = rule.fit(batch);
  std::vector<std::int16_t> out(8), fill{-1};
  pad(layout, batch.view(), std::as_bytes(std::span(fill)), std::as_writable_bytes(std::span(out)));
  CHECK(out == std::vector<std::int16_t>{1, 2, 4, 5, 10, 11, -1, -1});
  CHECK(batch.overlaps(std::as_bytes(std::span(values).last(1))));
  CHECK(!batch.overlaps(std::as_bytes(std::span(out))));
}

TEST_CASE("a ragged batch whose parts disagree is refused") {
  const std::vector<std::byte> bytes(3);
  const std::vector<std::int64_t> zero{0};
  CHECK(kind_of([&] { Ragged::from_offsets(bytes, zero, 4, zero); }) == "length_mismatch");
  Ragged batch{.data = {bytes.data(), bytes.data()}};
  CHECK(kind_of([&] { batch.overlaps(bytes); }) == "length_mismatch");
  CHECK(kind_of([&] { PadRule().fit(batch); }) == "length_mismatch");
  batch.sizes = {1, 1};
  batch.strides = {1};
  CHECK(kind_of([&] { batch.overlaps(bytes); }) == "length_mismatch");
}
