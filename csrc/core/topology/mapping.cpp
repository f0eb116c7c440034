// Topology's lookups: ids, coordinates, hosts and ordinals, one at a time and in batches.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>

#include "base/lengths.hpp"
#include "base/message.hpp"
#include "kernels/kernels.hpp"
#include "kernels/threads.hpp"
#include "meshwright/topology.hpp"
#include "topology/batch.hpp"
#include "topology/describe.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

[[noreturn]] void fail_coord(const std::string& where, const Geometry& geometry,
                             const WideCoord& at) {
  fail(Fault::kCoordinate, geometry.cell(at) < 0 ? "coord_out_of_bounds" : "missing_device", where,
       " is ", describe_bad_coord(geometry, at));
}

template <typename Int>
[[noreturn]] void fail_id(std::string_view operation, const Topology& topology, std::size_t row,
                          Int id) {
  fail(Fault::kCoordinate, "unknown_id", operation, ": row ", row, " is ",
       describe_bad_id(topology, id));
}

// Returns false, with `out` in any state, if the kernels cannot do the job or a row is bad.
template <typename Int>
bool vector_coords_to_ids(const Layout& layout, std::span<const Int> coords, std::int32_t* out) {
  const std::optional<CellRule> rule = CellRule::of(layout.geometry);
  if (!rule) return false;
  const Kernels& kernel = kernels();
  if (layout.affine) {
    return for_int32_runs(coords, [&](std::size_t at, std::span<const std::int32_t> run) {
      return kernel.coords_to_cells(*rule, run, layout.row_by_id.first_key(), out + at / 4);
    });
  }
  return for_int32_runs<true>(coords, [&](std::size_t at, std::span<const std::int32_t> run) {
    std::int32_t cells[kRunLength / 4];
    if (!kernel.coords_to_cells(*rule, run, 0, cells)) return false;
    std::int32_t signs = 0;
    for (std::size_t i = 0; i < run.size() / 4; ++i) {
      const std::int32_t id = layout.id_by_cell.find(cells[i]);
      out[at / 4 + i] = id;
      signs |= id;
    }
    return signs >= 0;
  });
}

// The common case. Returns false, with `out` untouched, if it does not apply or a row is bad.
bool small_coords_to_ids(const Layout& layout, std::span<const std::int32_t> coords,
                         std::span<std::int32_t> out) {
  const auto kernel = kernels().small_coords_to_cells;
  if (kernel == nullptr || out.size() > kSmallBatch || !layout.affine ||
      layout.ids.size() >= 1U << 15 || layout.geometry.origin != Chip{}) {
    return false;
  }
  const std::optional<CellRule> rule = CellRule::of(layout.geometry);
  return rule && kernel(*rule, coords, layout.row_by_id.first_key(), out.data());
}

template <typename Int, typename Write>
void for_each_row(std::string_view operation, const Topology& topology, std::span<const Int> ids,
                  Write write) {
  const IntMap& rows = topology.layout().row_by_id;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Int id = ids[i];
    const std::int32_t row = rows.find(id);
    if (row < 0) fail_id(operation, topology, i, id);
    write(i, row);
  }
}

template <typename Int>
void gather_column(std::string_view operation, const Topology& topology, std::span<const Int> ids,
                   std::span<const std::int32_t> column, std::span<std::int32_t> out) {
  check_out_size(operation, out.size(), ids.size());
  topology.check_ids(operation, ids);
  for_each_row(operation, topology, ids, [&](auto i, auto row) { out[i] = column[row]; });
}

}  // namespace

std::int32_t Topology::id_to_row(std::int64_t id) const {
  const std::int32_t row = find_row(id);
  if (row < 0) fail(Fault::kCoordinate, "unknown_id", "the id is ", describe_bad_id(*this, id));
  return row;
}

std::int32_t Topology::coord_to_id(const WideCoord& at) const {
  const std::int32_t id = find_id(at);
  if (id < 0) fail_coord("coord_to_id: the coordinate", geometry(), at);
  return id;
}

HostOrdinal Topology::id_to_host(std::int64_t id) const {
  const std::int32_t row = id_to_row(id);
  return {hosts()[row], ordinals()[row]};
}

std::span<const std::int32_t> Topology::host_to_ids(std::int64_t host) const {
  const auto numbers = host_numbers();
  const auto found = std::lower_bound(numbers.begin(), numbers.end(), host);
  if (found == numbers.end() || *found != host) {
    fail(Fault::kCoordinate, "unknown_host", "the topology has no host ", host,
         numbers.empty() ? "" : concat("; hosts are in ", numbers.front(), "..", numbers.back()));
  }
  const auto start = layout_->host_starts.begin() + (found - numbers.begin());
  return ids().subspan(start[0], start[1] - start[0]);
}

std::int32_t Topology::host_to_id(std::int64_t host, std::int64_t ordinal) const {
  const auto local = host_to_ids(host);
  if (ordinal < 0 || ordinal >= std::ssize(local)) {
    fail(Fault::kCoordinate, "unknown_ordinal", "host ", host, " has no ordinal ", ordinal,
         "; its ordinals are in 0..", local.size() - 1);
  }
  return local[ordinal];
}

template <typename Int>
void Topology::coords_to_ids(std::span<const Int> coords, std::span<std::int32_t> out) const {
  check_out_size("coords_to_ids", 4 * out.size(), coords.size());
  if constexpr (std::is_same_v<Int, std::int32_t>) {
    if (small_coords_to_ids(*layout_, coords, out)) return;
  }
  write_staged(out, [&](std::int32_t* target) {
    std::atomic<bool> done = true;
    share_out(out.size(), coords.size_bytes(), [&](std::size_t begin, std::size_t end) {
      if (!vector_coords_to_ids(*layout_, coords.subspan(4 * begin, 4 * (end - begin)),
                                target + begin))
        done = false;
    });
    if (done) return;
    for (std::size_t i = 0; i < out.size(); ++i) {
      const WideCoord at{coords[4 * i], coords[4 * i + 1], coords[4 * i + 2], coords[4 * i + 3]};
      const std::int32_t id = find_id(at);
      if (id < 0) fail_coord(concat("coords_to_ids: row ", i), geometry(), at);
      target[i] = id;
    }
  });
}

template <typename Int>
void Topology::check_ids(std::string_view operation, std::span<const Int> ids) const {
  const IntMap& rows = layout_->row_by_id;
  const bool gapless = std::ssize(rows.table()) == num_devices();
  if (gapless && for_int32_runs(ids, [&](std::size_t, std::span<const std::int32_t> run) {
        return kernels().all_in_range(run, rows.first_key(), num_devices());
      })) {
    return;
  }
  for_each_row(operation, *this, ids, [](auto, auto) {});
}

template <typename Int>
void Topology::ids_to_coords(std::span<const Int> ids, std::span<std::int32_t> out) const {
  check_out_size("ids_to_coords", out.size(), 4 * ids.size());
  check_ids("ids_to_coords", ids);
  if (layout_->packed_coords.empty()) {
    for_each_row("ids_to_coords", *this, ids, [&](auto i, auto row) {
      std::memcpy(&out[4 * i], coords()[row].data(), sizeof(Coord));
    });
    return;
  }
  const PackedTable table = packed_table(*layout_);
  for_int32_runs(ids, [&](std::size_t at, std::span<const std::int32_t> run) {
    kernels().unpack_coords(table, run, out.data() + 4 * at);
    return true;
  });
}

template <typename Int>
void Topology::ids_to_hosts(std::span<const Int> ids, std::span<std::int32_t> out) const {
  gather_column("ids_to_hosts", *this, ids, hosts(), out);
}

template <typename Int>
void Topology::ids_to_ordinals(std::span<const Int> ids, std::span<std::int32_t> out) const {
  gather_column("ids_to_ordinals", *this, ids, ordinals(), out);
}

void Topology::hosts_to_ids(std::span<const std::int64_t> hosts,
                            std::span<const std::int64_t> ordinals,
                            std::span<std::int32_t> out) const {
  check_same_length("hosts_to_ids", hosts.size(), ordinals.size());
  check_out_size("hosts_to_ids", out.size(), hosts.size());
  std::vector<std::int32_t> found;
  found.reserve(out.size());
  try {
    for (std::size_t i = 0; i < out.size(); ++i) found.push_back(host_to_id(hosts[i], ordinals[i]));
  } catch (const Error& error) {
    fail(error.fault(), error.kind(), "hosts_to_ids: row ", found.size(), ": ", error.what());
  }
  std::ranges::copy(found, out.begin());
}

#define MESHWRIGHT_INSTANTIATE(Int)                                                             \
  template void Topology::coords_to_ids(std::span<const Int>, std::span<std::int32_t>) const;   \
  template void Topology::ids_to_coords(std::span<const Int>, std::span<std::int32_t>) const;   \
  template void Topology::ids_to_hosts(std::span<const Int>, std::span<std::int32_t>) const;    \
  template void Topology::ids_to_ordinals(std::span<const Int>, std::span<std::int32_t>) const; \
  template void Topology::check_ids(std::string_view, std::span<const Int>) const;
MESHWRIGHT_INSTANTIATE(std::int32_t)
MESHWRIGHT_INSTANTIATE(std::int64_t)
#undef MESHWRIGHT_INSTANTIATE

}  // namespace meshwright::inline v1
