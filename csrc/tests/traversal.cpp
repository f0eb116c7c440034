#include "meshwright/traversal.hpp"

#include <numeric>
#include <set>

#include "meshwright/placement.hpp"
#include "testing.hpp"

using namespace meshwright;
using namespace testing;

namespace {

std::vector<Topology> samples() {
  return {grid({5, 3, 2}, 2), grid({4, 5, 3}, 1, {true, true, false}),
          grid({4, 4, 4}, 2, {true, true, true}), grid({4, 4, 8}, 1, {true, true, true}, true)};
}

}  // namespace

TEST_CASE("closed-form distances agree with the search") {
  for (const Topology& topology : samples()) {
    const std::size_t count = topology.num_devices();
    std::vector<std::int64_t> a, b;
    for (std::size_t i = 0; i < count * count; ++i) {
      a.push_back(i / count);
      b.push_back(i % count);
    }
    const std::vector<std::int32_t> searched = DegradedSlice(topology, {}, {}).hop_distances(a, b);
    std::vector<std::uint8_t> matrix(a.size());
    hop_matrix<std::uint8_t>(topology, matrix);
    CHECK(std::ranges::equal(matrix, searched));
    on_each_kernel_path([&] {
      std::vector<std::int32_t> batch(a.size());
      hop_distances<std::int64_t, std::int64_t>(topology, a, b, batch);
      CHECK(batch == searched);
    });
    CHECK(std::ssize(route(topology, 1, count - 1)) == searched[2 * count - 1] + 1);
  }
}

TEST_CASE("a plan uses each device once and scores as it says") {
  for (const Topology& topology : samples()) {
    for (const std::int64_t size : {1, 2, 4}) {
      const MeshAxis axes[] = {{-1}, {size}};
      const MeshPlan plan = plan_mesh(topology, axes);
      const std::vector<std::int64_t> ids(plan.ids.begin(), plan.ids.end());
      CHECK(std::set(ids.begin(), ids.end()).size() == topology.ids().size());
      const MeshScore score = score_mesh(topology, axes, ids);
      CHECK(score.cost == doctest::Approx(plan.cost));
      CHECK(score.lower_bound <= plan.cost + 1e-9);
    }
  }
}

TEST_CASE("plans are the same on every machine") {
  const MeshAxis axes[] = {{2}, {4}};
  const MeshPlan plan = plan_mesh(grid({4, 2, 1}), axes);
  CHECK(plan.ids == std::vector{0, 1, 5, 4, 2, 3, 7, 6});
}
