// The stored form of an allocator: "MWAL", a version byte, a protobuf message, and a little-endian
// 64-bit hash of all that. Restoring replays every placement through the usual checks.
#include <algorithm>
#include <bit>
#include <utility>

#include "allocation/pool.hpp"
#include "base/hash.hpp"
#include "base/message.hpp"
#include "base/wire.hpp"
#include "topology/describe.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

constexpr std::string_view kMagic = "MWAL";
constexpr char kVersion = 1;

// Every field but the two texts is a packed list of integers.
enum Field : std::uint8_t {
  kSettings = 1,  // The geometry, the fabric, the options and the next id.
  kGeneration,
  kProtoExtras,
  kIds,
  kCells,
  kHosts,
  kDownHosts,
  kGrants,  // For each: id, the bits of its time, shape, axes, and every corner.
  kHolds,
  kFieldCount,
};

using Numbers = std::vector<std::int64_t>;

[[noreturn]] void damaged(std::string_view problem) {
  fail(Fault::kFormat, "bad_snapshot", "not a sound allocator snapshot: ", problem);
}

void add(Numbers& numbers, const auto&... lists) {
  (numbers.insert(numbers.end(), lists.begin(), lists.end()), ...);
}

Numbers flatten(const Pool::Entries& entries) {
  Numbers numbers;
  for (const auto& [id, entry] : entries) {
    const GrantRecord& record = entry.grant.record();
    add(numbers, std::array{id, std::bit_cast<std::int64_t>(entry.time)}, record.shape,
        record.place.orientation.axes);
    for (const Chip& corner : record.place.corners) add(numbers, corner);
  }
  return numbers;
}

class NumberReader {
 public:
  explicit NumberReader(const Numbers& numbers) : rest_(numbers) {}

  bool done() const { return rest_.empty(); }
  std::int64_t wide() {
    if (done()) damaged("a list ends early");
    return std::exchange(rest_, rest_.subspan(1))[0];
  }
  std::int32_t number() {
    const std::int64_t value = wide();
    if (!std::in_range<std::int32_t>(value)) damaged("a number is out of range");
    return static_cast<std::int32_t>(value);
  }
  bool flag() { return wide() != 0; }
  Chip triple() { return {number(), number(), number()}; }

 private:
  std::span<const std::int64_t> rest_;
};

void restore_entries(Pool& pool, const Numbers& numbers, bool held) {
  for (NumberReader reader(numbers); !reader.done();) {
    const std::int64_t id = reader.wide();
    if (id < 1 || id >= pool.next_id() || pool.grants().contains(id) || pool.holds().contains(id))
      damaged("an id is out of range or repeated");
    const double time = checked_time(std::bit_cast<double>(reader.wide()));
    const Request request = legal_request(pool.pod(), reader.triple());
    const Chip axes = reader.triple();
    std::vector<Chip> corners;
    while (std::ssize(corners) < request.num_blocks) corners.push_back(reader.triple());
    Grant grant =
        pool.draft(request.shape, checked_place(pool.pod(), request, axes, std::move(corners)), id);
    if (held) {
      pool.apply(Hold{.place = std::move(grant), .start = time});
    } else {
      if (!pool.is_free(grant.record().place, time)) damaged("two grants overlap");
      pool.apply(Occupy{.grant = std::move(grant), .end = time});
    }
  }
}

}  // namespace

std::string Allocator::to_bytes() const {
  const std::scoped_lock lock(mutex_);
  const Layout& layout = pod().layout();
  const Geometry& box = layout.geometry;
  Numbers settings, cells, down;
  add(settings, box.origin, box.bounds, std::array{box.devices_per_chip}, box.wrap,
      std::array{box.twisted}, std::array{layout.fabric.cube_size, layout.fabric.wrap_extent},
      std::array{pool_->pod().has_cubes(), options().rotate, options().cross_seam},
      std::array{pool_->next_id()});
  for (const Coord& at : layout.coords) cells.push_back(box.cell(widen(at)));
  for (std::int32_t slot = 0; slot < pool_->pod().num_slots(); ++slot) {
    if (pool_->is_down(slot)) down.push_back(pool_->pod().host_by_slot[slot]);
  }
  std::string out = concat(kMagic, kVersion);
  write_packed(out, kSettings, settings);
  write_bytes(out, kGeneration, layout.fabric.generation);
  write_bytes(out, kProtoExtras, layout.extras.to_bytes());
  write_packed(out, kIds, layout.ids);
  write_packed(out, kCells, cells);
  write_packed(out, kHosts, layout.hosts);
  write_packed(out, kDownHosts, down);
  write_packed(out, kGrants, flatten(pool_->grants()));
  write_packed(out, kHolds, flatten(pool_->holds()));
  return out + checksum(out);
}

Allocator Allocator::from_bytes(std::string_view bytes) {
  const std::size_t header = kMagic.size() + 1;
  if (!bytes.starts_with(kMagic) || bytes.size() < header + kChecksumBytes)
    damaged("it does not start as one does");
  if (bytes[kMagic.size()] != kVersion) {
    fail(Fault::kFormat, "unsupported_version", "the snapshot has format version ",
         static_cast<int>(static_cast<unsigned char>(bytes[kMagic.size()])),
         "; this release reads ", int{kVersion});
  }
  const std::string_view body = bytes.substr(0, bytes.size() - kChecksumBytes);
  if (checksum(body) != bytes.substr(body.size())) damaged("its checksum is wrong");

  DeviceList list;
  std::array<Numbers, kFieldCount> lists;
  WireReader wire("allocator snapshot", body.substr(header));
  while (const auto field = wire.next()) {
    if (field->number == kGeneration) {
      list.fabric.generation = field->payload;
    } else if (field->number == kProtoExtras) {
      list.extras = ProtoExtras::from_bytes(field->payload);
    } else if (field->number < kFieldCount) {
      wire.append_values(*field, lists[field->number]);
    }
  }
  NumberReader settings(lists[kSettings]);
  list.geometry = {settings.triple(),
                   settings.triple(),
                   settings.number(),
                   {settings.flag(), settings.flag(), settings.flag()},
                   settings.flag()};
  list.geometry.check();
  list.fabric.cube_size = settings.number();
  list.fabric.wrap_extent = settings.number();
  const AllocatorOptions options{settings.flag() ? FabricModel::kCube : FabricModel::kBox,
                                 settings.flag(), settings.flag()};
  const std::int64_t next_id = settings.wide();
  if (next_id < 1 || next_id > std::int64_t{1} << 62) damaged("the next id is out of range");
  for (NumberReader ids(lists[kIds]), cells(lists[kCells]), hosts(lists[kHosts]); !ids.done();) {
    const std::int32_t cell = cells.number();
    if (cell < 0 || cell >= list.geometry.num_cells()) damaged("a device is outside the pod");
    list.ids.push_back(ids.number());
    list.coords.push_back(list.geometry.coord(cell));
    list.hosts.push_back(hosts.number());
  }

  auto pool = std::make_unique<Pool>(
      std::make_shared<const Pod>(Topology(std::move(list)), options), next_id);
  restore_entries(*pool, lists[kGrants], false);
  restore_entries(*pool, lists[kHolds], true);
  pool->apply(Mark{.hosts = lists[kDownHosts], .down = true});
  return Allocator(std::move(pool));
}

}  // namespace meshwright::inline v1
