#include "placement/timing/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/message.hpp"

namespace meshwright::inline v1::detail {
namespace {

constexpr std::size_t kNoExchange = std::numeric_limits<std::size_t>::max();

void check_table(const Groups& table, bool is_permute, std::size_t positions) {
  if (is_permute && table.size() != 2)
    refuse("bad_groups", "the groups of a permute must be rows of (source, target)");
  std::vector<bool> used(positions);
  for (const std::int32_t position : table.members()) {
    if (position < 0 || std::cmp_greater_equal(position, positions))
      refuse("bad_groups", "a group has position ", position, ", in a mesh of ", positions);
    if (used[position] && !is_permute)
      refuse("bad_groups", "a collective's groups hold position ", position, " twice");
    used[position] = true;
  }
}

// A group that spans slices works within each, and each member then with its peers in the others.
Exchange cut_at_slices(const Groups& table, bool is_permute, std::span<const Seat> seats) {
  check_table(table, is_permute, seats.size());
  Exchange exchange{.is_permute = is_permute, .group_size = table.size()};
  std::map<std::pair<std::int32_t, std::size_t>, std::vector<std::int32_t>> by_slice_and_size;
  std::vector<std::pair<std::int64_t, std::size_t>> order;  // Each member's slice and place.
  for (std::size_t group = 0; group < table.count(); ++group) {
    order.clear();
    for (const std::int32_t position : table[group])
      order.emplace_back(seats[position].slice, order.size());
    std::ranges::sort(order);
    double spanned = 0, smallest = static_cast<double>(table.size());
    for (std::size_t first = 0, end = 0; first < order.size(); first = end, ++spanned) {
      while (end < order.size() && order[end].first == order[first].first) ++end;
      smallest = std::min(smallest, static_cast<double>(end - first));
      if (end - first == 1) continue;
      auto& members = by_slice_and_size[{order[first].first, end - first}];
      for (std::size_t i = first; i < end; ++i)
        members.push_back(seats[table[group][order[i].second]].number);
    }
    exchange.leaving =
        std::max(exchange.leaving, is_permute ? spanned - 1 : (1 - 1 / spanned) / smallest);
    exchange.scattered =
        std::max(exchange.scattered, 1 - smallest / static_cast<double>(table.size()));
  }
  for (auto entry = by_slice_and_size.begin(); entry != by_slice_and_size.end();) {
    std::vector<Groups> pieces;
    const std::int32_t slice = entry->first.first;
    for (; entry != by_slice_and_size.end() && entry->first.first == slice; ++entry)
      pieces.emplace_back(entry->first.second, std::move(entry->second));
    if (std::ranges::find(exchange.slices, pieces) == exchange.slices.end())
      exchange.slices.push_back(std::move(pieces));
  }
  return exchange;
}

// The groups on the first one's line, or nothing if any group leaves its line.
std::optional<Groups> groups_on_one_line(const Groups& groups, std::span<const std::int32_t> lines,
                                         std::span<const std::int32_t> indices) {
  std::vector<std::int32_t> kept;
  for (std::size_t group = 0; group < groups.count(); ++group) {
    const std::int32_t line = lines[groups[group][0]];
    for (const std::int32_t number : groups[group]) {
      if (lines[number] != line) return std::nullopt;
      if (line == lines[groups[0][0]]) kept.push_back(indices[number]);
    }
  }
  return Groups(groups.size(), std::move(kept));
}

}  // namespace

Schedule schedule_of(const Traffic& traffic, std::span<const Seat> seats) {
  Schedule schedule;
  std::vector<std::size_t> exchange_of(2 * traffic.tables.size(), kNoExchange);
  std::map<std::int64_t, std::size_t> stage_of_wave;
  for (std::size_t number = 0; number < traffic.collectives.size(); ++number) {
    const Collective& one = traffic.collectives[number];
    const bool is_permute = one.kind == CollectiveKind::kPermute;
    if (one.table >= traffic.tables.size())
      refuse("bad_groups", "collective ", number, " names a table that the traffic lacks");
    if (!(one.bytes >= 0 && one.times >= 0 && std::isfinite(one.bytes * one.times)))
      refuse("bad_number", "collective ", number, " needs finite bytes and times, not below 0");
    if (one.wave && !is_permute) refuse("bad_collectives", "only permutes form waves");

    std::size_t& exchange = exchange_of[2 * one.table + (is_permute ? 1 : 0)];
    if (exchange == kNoExchange) {
      exchange = schedule.exchanges.size();
      schedule.exchanges.push_back(cut_at_slices(traffic.tables[one.table], is_permute, seats));
    }
    std::size_t stage = schedule.stages.size();
    if (one.wave) stage = stage_of_wave.try_emplace(*one.wave, stage).first->second;
    if (stage == schedule.stages.size()) schedule.stages.push_back({.times = one.times});
    schedule.stages[stage].parts.push_back({exchange, one.kind, one.bytes, number});
  }
  return schedule;
}

// Seconds are linear in bytes, so stages whose parts are alike and in the same proportions run as
// one, with their mean bytes.
Schedule merged(Schedule schedule) {
  std::map<std::vector<double>, std::size_t> known;
  std::vector<Stage> stages;
  for (Stage& stage : schedule.stages) {
    if (stage.times == 0) continue;
    double total = 0;
    for (const Part& part : stage.parts) total += part.bytes;
    std::vector<double> key;
    for (const Part& part : stage.parts) {
      key.insert(key.end(), {static_cast<double>(part.exchange), static_cast<double>(part.kind),
                             total > 0 ? part.bytes / total : 0});
    }
    const auto [entry, is_new] = known.try_emplace(std::move(key), stages.size());
    if (is_new) {
      stages.push_back(std::move(stage));
      continue;
    }
    Stage& sum = stages[entry->second];
    sum.times += stage.times;
    for (std::size_t i = 0; i < sum.parts.size(); ++i)
      sum.parts[i].bytes += (stage.parts[i].bytes - sum.parts[i].bytes) * stage.times / sum.times;
  }
  schedule.stages = std::move(stages);
  return schedule;
}

Schedule along_one_line(const Schedule& schedule, std::span<const std::int32_t> lines,
                        std::span<const std::int32_t> indices) {
  Schedule own;
  std::vector<std::size_t> renumbered;
  for (Exchange exchange : schedule.exchanges) {
    bool stays = !exchange.slices.empty();
    for (std::vector<Groups>& pieces : exchange.slices) {
      for (Groups& groups : pieces) {
        std::optional<Groups> kept = groups_on_one_line(groups, lines, indices);
        stays = stays && kept;
        if (kept) groups = std::move(*kept);
      }
    }
    renumbered.push_back(stays ? own.exchanges.size() : kNoExchange);
    if (stays) own.exchanges.push_back(std::move(exchange));
  }
  for (Stage stage : schedule.stages) {
    for (Part& part : stage.parts) part.exchange = renumbered[part.exchange];
    std::erase_if(stage.parts, [](const Part& part) { return part.exchange == kNoExchange; });
    if (!stage.parts.empty()) own.stages.push_back(std::move(stage));
  }
  return own;
}

}  // namespace meshwright::inline v1::detail
