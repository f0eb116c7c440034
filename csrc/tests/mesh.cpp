#include "meshwright/mesh.hpp"

#include "meshwright/catalogue.hpp"
#include "meshwright/placement.hpp"
#include "testing.hpp"

using namespace meshwright;
using namespace testing;

TEST_CASE("the groups of a mesh") {
  const Mesh mesh({"data", "model"}, std::vector<std::int64_t>{2, -1}, {0, 1, 2, 3, 4, 5});
  CHECK(mesh.groups(std::array{mesh.axis("data")}) == Groups(2, {0, 3, 1, 4, 2, 5}));
  CHECK(mesh.groups(std::array{1, 0}) == Groups(6, {0, 3, 1, 4, 2, 5}));
  CHECK(mesh.groups({}).count() == 6);
  CHECK(kind_of([&] { mesh.groups(std::array{2}); }) == "unknown_axis");
  CHECK(kind_of([] { Groups(0, {}); }) == "length_mismatch");
}

TEST_CASE("equal slices get one plan, shifted") {
  std::vector<Topology> slices;
  for (const std::int32_t first : {300, 100})
    slices.push_back(make_slice(generation("v5e"), {4, 2, 1}, {.first_id = first}));
  const MultiSlice job(slices);
  CHECK(job.id_to_slice(107) == 1);
  CHECK(job.find_slice(108) == -1);

  MeshRequest request{.axes = {{.size = 2}, {.size = -1}}, .across = {{1}}};
  const JobPlan plan = plan_job(job, request);
  CHECK(plan.slice_shape == std::vector<std::int64_t>{1, 2});
  const std::array want{300, 301, 305, 304, 100, 101, 105, 104,
                        302, 303, 307, 306, 102, 103, 107, 106};
  CHECK(std::ranges::equal(plan.mesh.ids(), want));
  CHECK(score_job(job, plan.mesh, request)[1].cost == doctest::Approx(plan.cost));
  request.across = {{0}};
  CHECK(kind_of([&] { score_job(job, plan.mesh, request); }) == "bad_slices");
  request.across = {{2}};
  CHECK(kind_of([&] { plan_job(job, request); }) == "unknown_axis");
}
