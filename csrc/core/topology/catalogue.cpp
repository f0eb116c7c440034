#include "meshwright/catalogue.hpp"

#include <algorithm>
#include <vector>

#include "base/ascii.hpp"
#include "base/message.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

struct CatalogueRow {
  std::array<std::string_view, 8> names;  // Its own first, and then empty ones.
  std::int32_t cube_size, wrap_extent, devices_per_chip;
  bool is_flat;
  double link_rate, network_rate;
};

constexpr CatalogueRow kCatalogue[] = {
#include "topology/generations.inc"
};

}  // namespace

Generation generation(std::string_view name) {
  const auto is_wanted = [&](std::string_view other) { return same_letters(name, other); };
  std::vector<std::string_view> known;
  for (const CatalogueRow& row : kCatalogue) {
    known.push_back(row.names[0]);
    if (name.empty() || std::ranges::none_of(row.names, is_wanted)) continue;
    Generation family{.devices_per_chip = row.devices_per_chip,
                      .is_flat = row.is_flat,
                      .rates = {row.link_rate, row.network_rate}};
    family.fabric = {.generation = std::string(row.names[0]),
                     .cube_size = row.cube_size,
                     .wrap_extent = row.wrap_extent};
    return family;
  }
  refuse("unknown_generation", quote(name), " names no known generation; the catalogue has ",
         join(known, ", "));
}

std::optional<std::string> why_no_slice(const Generation& family, const Extent& bounds,
                                        bool has_own_hosts) {
  const std::string& name = family.fabric.generation;
  const auto because = [&](std::string_view reason) {
    return concat("there is no ", name, " slice of ", shape_text(bounds), ": ", reason);
  };
  if (family.is_flat && bounds[2] > 1) return because(name + " pods are one chip deep");
  const auto splits_hosts = [](std::int32_t side) { return side > 1 && side % 2 == 1; };
  if (!has_own_hosts && (splits_hosts(bounds[0]) || splits_hosts(bounds[1]))) {
    return because(
        "it is not made of whole 2x2x1 hosts (chips_per_host_bounds sets another block)");
  }
  return std::nullopt;
}

Topology make_slice(const Generation& family, const Extent& bounds,
                    const SliceOverrides& overrides) {
  const bool has_own_hosts = overrides.chips_per_host_bounds.has_value();
  if (const auto reason = why_no_slice(family, bounds, has_own_hosts)) refuse("bad_shape", *reason);
  const Geometry box{
      .bounds = bounds,
      .devices_per_chip = overrides.devices_per_chip.value_or(family.devices_per_chip)};
  return Topology(GridSpec{.geometry = link_slice(box, family.fabric, overrides.links),
                           .fabric = family.fabric,
                           .chips_per_host_bounds = overrides.chips_per_host_bounds,
                           .first_id = overrides.first_id,
                           .first_host = overrides.first_host});
}

}  // namespace meshwright::inline v1
