#include <algorithm>
#include <set>

#include "meshwright/device_name.hpp"
#include "meshwright/resolve.hpp"
#include "testing.hpp"

using namespace meshwright;
using namespace testing;

TEST_CASE_TEMPLATE("batches agree with scalar lookups at every length", Int, std::int32_t,
                   std::int64_t) {
  const std::int64_t holes[] = {3, 40};
  for (const Topology& topology :
       {grid({6, 4, 3}, 2), grid({300, 2, 1}), grid({8, 8, 1}).without(holes)}) {
    on_each_kernel_path([&] {
      Random random;
      for (const std::size_t count : {0, 1, 7, 8, 9, 16, 17, 33, 513, 5000}) {
        std::vector<Int> ids, coords;
        for (std::size_t i = 0; i < count; ++i) {
          ids.push_back(topology.ids()[random.below(topology.num_devices())]);
          for (const int value : topology.id_to_coord(ids.back())) coords.push_back(value);
        }
        std::vector<std::int32_t> found_ids(count), found_coords(4 * count);
        topology.coords_to_ids<Int>(coords, found_ids);
        topology.ids_to_coords<Int>(ids, found_coords);
        CHECK(std::ranges::equal(found_ids, ids));
        CHECK(std::ranges::equal(found_coords, coords));
        if (count == 0) continue;
        const Int shift = Int{1} << (4 * sizeof(Int));  // Lost if the value were truncated.
        coords[random.below(coords.size())] += shift;
        ids[random.below(count)] -= shift;
        CHECK(kind_of([&] { topology.coords_to_ids<Int>(coords, found_ids); }) ==
              "coord_out_of_bounds");
        CHECK(kind_of([&] { topology.ids_to_coords<Int>(ids, found_coords); }) == "unknown_id");
      }
    });
  }
}

TEST_CASE("a topology survives both forms of its proto") {
  const Topology topology = grid({130, 2, 2}, 2);
  const TopologyProto proto = topology.to_proto();
  CHECK(Topology::from_proto(TopologyProto::from_bytes(proto.to_bytes())) == topology);
  CHECK(Topology::from_proto(TopologyProto::from_text(proto.to_text())) == topology);
}

TEST_CASE("no truncation of a proto is a topology") {
  const std::string bytes = grid({2, 2, 2}).to_proto().to_bytes();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    const auto read = [&] {
      Topology::from_proto(TopologyProto::from_bytes(bytes.substr(0, size)));
    };
    // Cut just after num_tasks, it describes tasks that have no devices.
    CHECK((kind_of(read) == "ok") == (size == 8));
  }
}

TEST_CASE("a built assignment uses each device once") {
  const Topology topology = grid({4, 4, 4}, 2);
  const std::int64_t shape[] = {2, 2, 1, 2}, stride[] = {1, 1, 1, 1};
  for (const ReplicaOrder order : {ReplicaOrder::kRing, ReplicaOrder::kMesh}) {
    const auto made = DeviceAssignment::build(topology, shape, stride, 16, order);
    CHECK(std::set(made.ids().begin(), made.ids().end()).size() == 128);
    const auto proto = DeviceAssignmentProto::from_bytes(made.to_proto().to_bytes());
    CHECK(DeviceAssignment::from_proto(topology, proto) == made);
  }
}

TEST_CASE("names resolve in numerical order") {
  const std::string_view names[] = {"/job:w/replica:0/task:10/device:TPU_SYSTEM:0",
                                    "/job:w/replica:0/task:10/device:TPU:0",
                                    "/job:w/replica:0/task:10/cpu:0",
                                    "/job:w/replica:0/task:2/device:TPU_SYSTEM:0",
                                    "/job:w/replica:0/task:2/device:TPU:0",
                                    "/job:w/replica:0/task:2/cpu:0"};
  const Resolution found = resolve_devices(names, 2, 1);
  CHECK(found.compilation_device == DeviceName::parse(names[5]).to_string());
  CHECK(found.devices == std::vector{4, 1});
  CHECK(found.hosts == std::vector{5, 2});
  CHECK(kind_of([&] { resolve_devices(names, 3, 1); }) == "full_mesh_replicas");
}
