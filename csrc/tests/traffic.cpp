#include "meshwright/traffic.hpp"

#include <numeric>

#include "testing.hpp"

using namespace meshwright;
using namespace testing;

namespace {

Mesh in_order(std::vector<std::int64_t> sizes, std::int32_t count) {
  std::vector<std::int32_t> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return {{}, sizes, std::move(ids)};
}

double total(const std::vector<double>& seconds) {
  return std::accumulate(seconds.begin(), seconds.end(), 0.0);
}

}  // namespace

TEST_CASE("a ring of four takes its latency and its busiest link's bytes") {
  const Generation v5e = generation("v5e");
  const MultiSlice job({make_slice(v5e, {2, 2, 1})});
  Traffic traffic{.tables = {Groups(4, {0, 1, 2, 3})},
                  .collectives = {{.kind = CollectiveKind::kAllGather, .bytes = 8e9, .times = 2}}};
  const std::array ring{0, 1, 3, 2};
  CHECK(total(time_traffic(job, ring, traffic, v5e.rates)) ==
        doctest::Approx(2 * (3e-6 + 2e-6 + 3e9 / (0.87 * 50e9))).epsilon(1e-12));

  CHECK(kind_of([&] { time_traffic(job, ring, traffic, {}); }) == "bad_number");
  CHECK(kind_of([&] { time_traffic(job, std::array{0, 1}, traffic, v5e.rates); }) == "bad_groups");
  traffic.collectives[0].kind = CollectiveKind::kPermute;
  CHECK(kind_of([&] { time_traffic(job, ring, traffic, v5e.rates); }) == "bad_groups");
  traffic.collectives[0].table = 1;
  CHECK(kind_of([&] { time_traffic(job, ring, traffic, v5e.rates); }) == "bad_groups");
}

TEST_CASE("a plan for traffic beats plain order on every kind of slice") {
  const std::pair<const char*, Extent> slices[] = {
      {"v5e", {4, 8, 1}}, {"v6e", {8, 16, 1}}, {"v5p", {4, 4, 8}}, {"tpu7x", {2, 2, 4}}};
  for (const auto& [name, bounds] : slices) {
    const Generation family = generation(name);
    const Topology slice =
        make_slice(family, bounds, {.links = {.twisted = can_twist(bounds) && bounds[0] == 4}});
    const MultiSlice job({slice});
    const Mesh plain = in_order({2, -1, 4}, slice.num_devices());
    Traffic traffic;
    for (const std::vector<std::int32_t>& axes : {std::vector{0}, {1}, {2}, {1, 0}}) {
      for (int kind = 0; kind < 4; ++kind) {
        traffic.collectives.push_back(
            {static_cast<CollectiveKind>(kind), 1e8, 1, traffic.tables.size()});
      }
      traffic.tables.push_back(plain.groups(axes));
    }
    for (int twice = 0; twice < 2; ++twice)
      traffic.collectives.push_back({CollectiveKind::kPermute, 1e8, 1, 0, 7});

    const MeshRequest request{.axes = {{.size = 2}, {.size = -1}, {.size = 4}}};
    const JobPlan plan = plan_for_traffic(job, request, traffic, family.rates);
    CHECK(total(time_traffic(job, plan.mesh.ids(), traffic, family.rates)) <
          total(time_traffic(job, plain.ids(), traffic, family.rates)));
    CHECK(score_job(job, plan.mesh, request)[0].cost == doctest::Approx(plan.cost));
    const Mesh improved = improve_mesh(slice, plain, family.rates);
    CHECK(std::ranges::is_permutation(improved.ids(), plain.ids()));
  }
}

TEST_CASE("lines of four become blocks, and then stay") {
  const Generation v5e = generation("v5e");
  const Topology slice = make_slice(v5e, {4, 4, 1});
  const Mesh improved = improve_mesh(slice, in_order({4, 4}, 16), v5e.rates);
  CHECK(std::ranges::equal(improved.ids().first(4), std::array{0, 1, 5, 4}));
  CHECK(improve_mesh(slice, improved, v5e.rates) == improved);
}
