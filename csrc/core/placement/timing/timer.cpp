#include "placement/timing/timer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/message.hpp"
#include "topology/describe.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// Fitted to nine published timings, each of which they then give to within 3%.
constexpr double kLaunchSeconds = 3e-6, kLinkEfficiency = 0.87, kNetworkEfficiency = 0.33;

std::size_t slot_of(CollectiveKind kind) { return static_cast<std::size_t>(kind); }

double leaving_share(const Exchange& exchange, CollectiveKind kind) {
  if (kind == CollectiveKind::kAllToAll) return exchange.scattered;
  return kind == CollectiveKind::kAllReduce ? 2 * exchange.leaving : exchange.leaving;
}

}  // namespace

void detail::check_timeable(const MultiSlice& job, const Rates& rates) {
  if (!(rates.link > 0 && rates.network > 0))
    refuse("bad_number", "the rates of links and of the network must be positive");
  const Topology& first = job.slices()[0];
  if (first.geometry().num_cells() > kMaxTimedDevices) {
    fail(Fault::kLimit, "too_many_devices", "the slice has room for ", first.geometry().num_cells(),
         " devices; timing takes at most ", kMaxTimedDevices, " a slice");
  }
  for (const Topology& slice : job.slices()) {
    Geometry box = slice.geometry();
    box.origin = first.geometry().origin;
    if (box != first.geometry() || slice.fabric() != first.fabric())
      refuse("bad_slices", "timing needs slices of one generation, shape and links");
  }
}

Timer::Timer(const Topology& slice, const Rates& rates, std::int32_t senders_per_chip)
    : network_(slice), rates_(rates), senders_per_chip_(senders_per_chip) {
  for_each_chip(slice.geometry().bounds, [&](const Chip& at) {
    for (std::int32_t core = 0; core < slice.geometry().devices_per_chip; ++core)
      coords_.push_back({at[0], at[1], at[2], core});
  });
}

std::vector<double> Timer::time(const Schedule& schedule, std::span<const std::int32_t> cells,
                                std::span<const std::int32_t> shifts) {
  std::vector<Unit> units(schedule.exchanges.size());
  for (const Stage& stage : schedule.stages) {
    for (const Part& part : stage.parts) units[part.exchange].demands[slot_of(part.kind)].emplace();
  }
  for (std::size_t number = 0; number < units.size(); ++number) {
    const Exchange& exchange = schedule.exchanges[number];
    Unit& unit = units[number];
    for (const std::vector<Groups>& pieces : exchange.slices) {
      if (exchange.is_permute) {
        route_permute(locate(pieces[0], cells, shifts), unit);
        continue;
      }
      // Pieces of different sizes are taken to meet on their busiest links.
      std::array<double, 4> loads{};
      for (const Groups& groups : pieces) {
        Collectors collectors(network_, locate(groups, cells, shifts), groups.size());
        for (std::size_t slot = 0; slot < loads.size(); ++slot) {
          std::optional<Demand>& worst = unit.demands[slot];
          if (!worst) continue;
          Demand found = collectors.demand(static_cast<CollectiveKind>(slot));
          if (slot == slot_of(CollectiveKind::kAllToAll))
            found.load *=
                static_cast<double>(groups.size()) / static_cast<double>(exchange.group_size);
          loads[slot] += found.load;
          worst = {std::max(worst->load, loads[slot]), std::max(worst->latency, found.latency)};
        }
      }
    }
  }
  std::vector<double> seconds;
  seconds.reserve(schedule.stages.size());
  for (const Stage& stage : schedule.stages) seconds.push_back(seconds_of(stage, schedule, units));
  return seconds;
}

std::vector<Coord> Timer::locate(const Groups& groups, std::span<const std::int32_t> cells,
                                 std::span<const std::int32_t> shifts) const {
  std::vector<Coord> members(groups.members().size() * shifts.size());
  Coord* next = members.data();
  for (const std::int32_t shift : shifts) {
    for (const std::int32_t number : groups.members()) *next++ = coords_[cells[number] + shift];
  }
  return members;
}

void Timer::route_permute(std::span<const Coord> pairs, Unit& unit) {
  std::optional<Demand>& worst = unit.demands[slot_of(CollectiveKind::kPermute)];
  if (!worst) return;
  std::int32_t hops = 0;
  for (std::size_t i = 0; i < pairs.size(); i += 2)
    hops = std::max(hops, network_.flows.send(pairs[i], pairs[i + 1]));
  std::vector<double> loads = network_.flows.take_loads();
  for (std::size_t link = 0; link < unit.loads.size(); ++link)
    loads[link] = std::max(loads[link], unit.loads[link]);
  worst = {Flows::peak_of(loads), std::max(worst->latency, hops * kHopSeconds)};
  unit.loads = std::move(loads);
}

double Timer::seconds_of(const Stage& stage, const Schedule& schedule,
                         std::span<const Unit> units) const {
  double busiest = 0, latency = 0, leaving = 0;
  std::vector<double> loads;
  for (const Part& part : stage.parts) {
    const Unit& unit = units[part.exchange];
    const Demand demand = unit.demands[slot_of(part.kind)].value_or(Demand{});
    busiest = part.bytes * demand.load;
    latency = std::max(latency, demand.latency);
    leaving += part.bytes * leaving_share(schedule.exchanges[part.exchange], part.kind);
    if (stage.parts.size() == 1) break;
    loads.resize(std::max(loads.size(), unit.loads.size()));
    for (std::size_t link = 0; link < unit.loads.size(); ++link)
      loads[link] += part.bytes * unit.loads[link];
  }
  if (stage.parts.size() > 1) busiest = Flows::peak_of(loads);
  return stage.times * (kLaunchSeconds + latency + busiest / (kLinkEfficiency * rates_.link) +
                        senders_per_chip_ * leaving / (kNetworkEfficiency * rates_.network));
}

std::vector<double> time_traffic(const MultiSlice& job, std::span<const std::int32_t> ids,
                                 const Traffic& traffic, const Rates& rates) {
  check_timeable(job, rates);
  const std::int64_t num_cells = job.slices()[0].geometry().num_cells();
  std::vector<Seat> seats;
  std::vector<std::vector<bool>> used(job.slices().size());
  std::int32_t last_core = 0;
  for (const std::int32_t id : ids) {
    const std::int32_t slice = job.id_to_slice(id);
    const Coord at = job.slices()[slice].id_to_coord(id);
    const std::int32_t cell = job.slices()[slice].geometry().cell(widen(at));
    used[slice].resize(num_cells);
    if (used[slice][cell]) refuse("duplicate_id", "the placement uses the id ", id, " twice");
    used[slice][cell] = true;
    seats.push_back({slice, cell});
    last_core = std::max(last_core, at[3]);
  }
  std::vector<std::int32_t> cells(num_cells);
  std::iota(cells.begin(), cells.end(), 0);
  const Schedule schedule = schedule_of(traffic, seats);
  const std::vector<double> by_stage =
      Timer(job.slices()[0], rates, last_core + 1).time(schedule, cells);

  std::vector<double> seconds(traffic.collectives.size());
  for (std::size_t i = 0; i < by_stage.size(); ++i) {
    const std::vector<Part>& parts = schedule.stages[i].parts;
    double bytes = 0;
    for (const Part& part : parts) bytes += part.bytes;
    for (const Part& part : parts) {
      const double share = bytes > 0 ? part.bytes / bytes : 1 / static_cast<double>(parts.size());
      seconds[part.collective] = by_stage[i] * share;
    }
  }
  return seconds;
}

}  // namespace meshwright::inline v1
