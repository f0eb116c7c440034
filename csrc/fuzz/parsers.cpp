// libFuzzer's entry point for the core's parsers. MESHWRIGHT_FUZZ names the one to run.
//
// Any input must give a value or an Error, and a value must survive being written and read again.
#include <cstdlib>
#include <map>

#include "base/hash.hpp"
#include "meshwright/allocator.hpp"
#include "meshwright/device_name.hpp"
#include "meshwright/resolve.hpp"
#include "meshwright/shapes.hpp"
#include "meshwright/traversal.hpp"

namespace {

using namespace meshwright;

// What was read once must read again, so here even an Error is a find.
void require(auto holds) noexcept {
  if (!holds()) std::abort();
}

void exercise(const TopologyProto& proto) {
  require(
      [&] { return TopologyProto::from_bytes(proto.to_bytes()).to_bytes() == proto.to_bytes(); });
  require([&] { return TopologyProto::from_text(proto.to_text()).to_text() == proto.to_text(); });
  const Topology topology = Topology::from_proto(proto);
  require([&] { return Topology::from_proto(topology.to_proto()) == topology; });
  std::vector<std::int32_t> coords(4 * topology.ids().size()), ids(topology.ids().size());
  require([&] {
    topology.ids_to_coords(topology.ids(), std::span(coords));
    topology.coords_to_ids<std::int32_t>(coords, ids);
    return std::ranges::equal(ids, topology.ids());
  });
  topology.missing_devices(4);
  topology.chips_per_host_bounds();
  hosts_in_order(topology);
}

void wire_protos(std::string_view data) {
  if (!data.starts_with('\x08')) return exercise(TopologyProto::from_bytes(data));
  static const Topology topology(GridSpec{{{}, {2, 2, 2}, 2}});
  DeviceAssignment::from_proto(topology, DeviceAssignmentProto::from_bytes(data));
}

void text_protos(std::string_view data) { exercise(TopologyProto::from_text(data)); }

void device_names(std::string_view data) {
  std::vector<std::string_view> names;
  for (std::size_t end = 0; end != std::string_view::npos; data.remove_prefix(end + 1)) {
    end = data.find('\n');
    const std::string printed =
        DeviceName::parse(names.emplace_back(data.substr(0, end))).to_string();
    require([&] { return DeviceName::parse(printed).to_string() == printed; });
  }
  resolve_devices(names, 1, 1);
}

void shape_strings(std::string_view data) {
  const BoundedShape shape = BoundedShape::parse(data);
  require([&] { return BoundedShape::parse(shape.to_string()) == shape; });
}

void dynamic_buffers(std::string_view data) {
  const std::size_t end = data.find('\n');
  const BoundedShape shape = BoundedShape::parse(data.substr(0, end));
  const auto sizes = shape.read_sizes(std::as_bytes(std::span(data.substr(end + 1))));
  require([&] { return count_elements(sizes) <= count_elements(shape.bounds()); });
}

// The input is given a good checksum, or nothing would get past it.
void snapshots(std::string_view data) {
  std::string bytes(data);
  Allocator pool = Allocator::from_bytes(bytes + detail::checksum(bytes));
  require([&] {
    pool.largest_shapes();
    for (const Grant& grant : pool.grants()) {
      if (grant.topology().num_hosts() != std::ssize(grant.hosts())) return false;
      pool.earliest_fit(grant.shape());
      pool.release(grant);
      pool.allocate(grant.shape());
    }
    for (const Reservation& held : pool.reservations()) pool.claim(held);
    pool.audit();
    return Allocator::from_bytes(pool.to_bytes()).to_bytes() == pool.to_bytes();
  });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto parser =
      std::map<std::string_view, void (*)(std::string_view)>{
          {"wire_protos", wire_protos},         {"text_protos", text_protos},
          {"device_names", device_names},       {"shape_strings", shape_strings},
          {"dynamic_buffers", dynamic_buffers}, {"snapshots", snapshots}}
          .at(std::getenv("MESHWRIGHT_FUZZ"));
  try {
    parser({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
