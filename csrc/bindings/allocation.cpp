// Every call here keeps the GIL. So while there is one, and unless native threads share the
// allocator, a child made by fork never finds its lock taken.
#include "allocation.hpp"

#include "areas.hpp"
#include "support/arrays.hpp"

namespace meshwright::inline v1::python {
namespace {

using py::handle;

Extent to_shape(handle shape) { return to_triple(shape, "shape", 1); }

py::object wrap_all(const std::optional<std::vector<Grant>>& grants) {
  if (!grants) return py::none();
  py::list result;
  for (const Grant& grant : *grants) result.append(wrap(grant));
  return {std::move(result)};
}

// A fresh array that nobody can write to.
py::object frozen_copy(const std::vector<std::int32_t>& values) {
  const py::bytes data(reinterpret_cast<const char*>(values.data()),
                       values.size() * sizeof(std::int32_t));
  return frozen_view(std::string_view(data).data(), {std::ssize(values)}, data);
}

// Makes one of a grant's Python values when it is first read.
py::object cached(handle self, py::object GrantObject::* member, auto make) {
  GrantObject& object = unwrap<GrantObject>(self);
  const py::scoped_critical_section locked(self);
  if (!(object.*member)) object.*member = make(object.grant);
  return object.*member;
}

[[noreturn]] void refuse_pickle(handle /*self*/) {
  fail(Fault::kType, "bad_type",
       "this is a handle on one allocator and cannot be pickled; store its id");
}

[[gnu::cold]] void bind_grant(py::module_& module) {
  auto type = bind_class<GrantObject>(
      module, "Grant", "Grant()\n--\n\nA slice of a pod, from `Allocator.allocate`. Immutable.");
  type.def_property_readonly(
      "id", [](const GrantObject& self) { return self.grant.id(); },
      "Never reused, and kept by snapshots.");
  type.def_property_readonly("shape",
                             [](const GrantObject& self) { return to_python(self.grant.shape()); });
  type.def_property_readonly(
      "hosts",
      [](handle self) {
        return cached(self, &GrantObject::hosts,
                      [](const Grant& grant) { return frozen_copy(grant.hosts()); });
      },
      "The pod's host numbers, in the job's rank order.");
  type.def_property_readonly(
      "topology",
      [](handle self) {
        return cached(self, &GrantObject::topology,
                      [](const Grant& grant) { return py::cast(grant.topology()); });
      },
      "The slice as its job sees it, numbered from zero. Its host i is `hosts[i]`.");
  type.def_property_readonly(
      "origins", [](const GrantObject& self) { return make_tuple_of(self.grant.origins()); },
      "The lowest chip of the box, or of each cube, in the pod's coordinates.");
  type.def_property_readonly(
      "axes", [](const GrantObject& self) { return to_python(self.grant.axes()); },
      "The pod axis that each of the job's axes lies along.");
  type.def("__repr__", [](const GrantObject& self) {
    return concat("<Grant ", self.grant.id(), ": ", detail::shape_text(self.grant.shape()), '>');
  });
  type.def("__reduce__", &refuse_pickle);
  bind_value_semantics(type, [](const GrantObject& self) { return self.grant.id(); });

  auto held = bind_class<Reservation>(
      module, "Reservation",
      "Reservation()\n--\n\nA place held for a job, from `Allocator.reserve`. Immutable.");
  held.def_property_readonly("id", [](const Reservation& self) { return self.place.id(); });
  held.def_property_readonly("shape",
                             [](const Reservation& self) { return to_python(self.place.shape()); });
  held.def_property_readonly(
      "hosts", [](const Reservation& self) { return frozen_copy(self.place.hosts()); });
  held.def_readonly("start", &Reservation::start,
                    "When the place should be free: -inf if it was at once.");
  held.def("__repr__", [](const Reservation& self) {
    return py::str("<Reservation {}: {} from {}>")
        .format(self.place.id(), detail::shape_text(self.place.shape()), self.start);
  });
  held.def("__reduce__", &refuse_pickle);
  bind_value_semantics(held, [](const Reservation& self) { return self.place.id(); });
}

Allocator create(const Topology& topology, handle model, handle rotate, handle cross_seam) {
  AllocatorOptions options{{}, to_bool(rotate, "rotate"), to_bool(cross_seam, "cross_seam")};
  if (!is_absent(model))
    options.model = static_cast<FabricModel>(to_choice(model, "model", {"box", "cube"}));
  return Allocator(topology, options);
}

py::object allocate_at(Allocator& self, handle shape, handle origin, handle end) {
  const py::tuple given = to_items(origin, "origin");
  std::vector<Chip> origins;
  for (const handle chip :
       given.empty() || is_integer(given[0]) ? py::tuple(py::make_tuple(given)) : given) {
    origins.push_back(to_triple(chip, "origin", 0));
  }
  return wrap(self.allocate_at(to_shape(shape), origins, to_end(end)));
}

py::object cheapest_eviction(const Allocator& self, handle shape, handle evictable) {
  std::vector<EvictionCost> costs;
  const bool has_costs = py::hasattr(evictable, "keys");
  for (const handle grant :
       to_items(is_absent(evictable) ? wrap_all(self.grants()) : evictable, "evictable")) {
    const Grant& held = unwrap<GrantObject>(grant).grant;
    costs.push_back({held, has_costs ? to_double(evictable[grant], "each cost")
                                     : static_cast<double>(volume(held.shape()))});
  }
  return wrap_all(self.cheapest_eviction(to_shape(shape), costs));
}

[[gnu::cold]] void bind_changes(py::class_<Allocator>& type) {
  const auto none = py::none();
  type.def("allocate_at", &allocate_at, "shape"_a, "origin"_a, "end"_a = none,
           "Allocate unrotated at this lowest chip, or at one for each cube. None if it is taken.");
  type.def(
      "allocate_group",
      [](Allocator& self, handle shapes, handle end) {
        std::vector<Extent> wanted;
        for (const handle shape : to_items(shapes, "shapes")) wanted.push_back(to_shape(shape));
        return wrap_all(self.allocate_group(wanted, to_end(end)));
      },
      "shapes"_a, "end"_a = none, "Allocate every shape, largest first, or else none of them.");
  type.def(
      "set_end",
      [](Allocator& self, const GrantObject& grant, handle end) {
        self.set_end(grant.grant, to_end(end));
      },
      "grant"_a, "end"_a, "Change when a grant is expected to end.");
  type.def(
      "mark_down",
      [](Allocator& self, handle hosts) {
        return wrap_all(self.mark_down(IntArray(hosts, "hosts").to_int64s()));
      },
      "hosts"_a,
      "Stop granting these hosts. Return the grants on them, which stand until released.");
  type.def(
      "mark_up",
      [](Allocator& self, handle hosts) {
        return wrap_all(self.mark_up(IntArray(hosts, "hosts").to_int64s()));
      },
      "hosts"_a, "Grant these hosts again. Return the grants on them.");
  type.def(
      "reserve",
      [](Allocator& self, handle shape) {
        const auto held = self.reserve(to_shape(shape));
        return held ? py::cast(*held) : py::none();
      },
      "shape"_a,
      "Hold the place of `earliest_fit`. Only jobs that end by its start may backfill it.");
  type.def(
      "claim",
      [](Allocator& self, const Reservation& held, handle end) {
        return wrap(self.claim(held, to_end(end)));
      },
      "reservation"_a, "end"_a = none,
      "Turn a reservation into a grant if the shape fits now, there or anywhere.");
  type.def("cancel", &Allocator::cancel, "reservation"_a, "Give up a reservation.");
}

[[gnu::cold]] void bind_questions(py::class_<Allocator>& type) {
  const auto none = py::none();
  type.def(
      "explain",
      [](const Allocator& self, handle shape, handle end) {
        constexpr std::array kReasons{"fits", "illegal", "never", "too_few_free", "fragmented"};
        const auto [obstacle, message] = self.explain(to_shape(shape), to_end(end));
        return hook("explanation")(kReasons[static_cast<int>(obstacle)], message);
      },
      "shape"_a, "end"_a = none, "Tell whether a shape fits now and, if not, why.");
  type.def(
      "largest_shapes",
      [](const Allocator& self) { return py::list(make_tuple_of(self.largest_shapes())); },
      "Return the shapes that fit now and lie within no other that does, most chips first.");
  type.def(
      "compact_shape",
      [](const Allocator& self, handle chips) {
        return to_python(self.compact_shape(to_int64(chips, "chips")));
      },
      "chips"_a, "Return the legal shape of this many chips that is nearest a cube, or None.");
  type.def(
      "earliest_fit",
      [](const Allocator& self, handle shape) -> py::object {
        const auto time = self.earliest_fit(to_shape(shape));
        return time ? py::object(py::float_(*time)) : py::none();
      },
      "shape"_a,
      "Return when a shape will fit if grants end as expected: -inf for now, None for never.");
  type.def(
      "cheapest_eviction", &cheapest_eviction, "shape"_a, "evictable"_a = none,
      "Return the cheapest grants to release so that a shape fits, or None if none would help.\n\n"
      "`evictable` maps grants to costs, or lists grants that cost their chips; by default it is "
      "every grant. Nothing is released.");
  type.def(
      "grant",
      [](const Allocator& self, handle id) {
        auto found = self.find_grant(to_int64(id, "id"));
        if (!found) refuse("unknown_grant", "no live grant has the id ", to_int64(id, "id"));
        return wrap(std::move(found));
      },
      "id"_a, "Find a live grant by its id.");
  type.def_property_readonly(
      "grants", [](const Allocator& self) { return wrap_all(self.grants()); }, "By id.");
  type.def_property_readonly("reservations", [](const Allocator& self) {
    py::list result;
    for (const Reservation& held : self.reservations()) result.append(py::cast(held));
    return result;
  });
  type.def_property_readonly("down_hosts",
                             [](const Allocator& self) { return copy_array(self.down_hosts()); });
  type.def_property_readonly("num_free_hosts", &Allocator::num_free_hosts,
                             "Hosts that are up and in no grant.");
  type.def_property_readonly(
      "hosts",
      [](handle self) {
        const auto numbers = unwrap<Allocator>(self).pod().host_numbers();
        return frozen_view(numbers.data(), {std::ssize(numbers)}, self);
      },
      "The number of every host, ascending.");
  type.def_property_readonly(
      "num_chips", [](const Allocator& self) { return self.pod().num_chips(); },
      "The chips of every host, free or not.");
  type.def_property_readonly("topology", [](const Allocator& self) { return self.pod(); });
  type.def_property_readonly("model", [](const Allocator& self) {
    return self.options().model == FabricModel::kCube ? "cube" : "box";
  });
  type.def("audit", &Allocator::audit,
           "Check the free hosts against the grants. A StateError is our bug.");
}

}  // namespace

void register_allocation(py::module_& module) {
  bind_grant(module);
  auto type = bind_class<Allocator>(
      module, "Allocator",
      "Hands out slices of a pod, made of whole hosts. Shapes count chips.\n\n"
      "Deterministic and safe from any thread. An error changes nothing.");
  type.def(py::init(&create), "topology"_a, "model"_a = py::none(), py::kw_only(),
           "rotate"_a = true, "cross_seam"_a = false,
           "`model` is \"box\" or \"cube\"; the default is cubes where the generation has them.");
  bind_changes(type);
  bind_questions(type);
  const auto copy = [](const Allocator& self) { return Allocator(self); };
  type.def("copy", copy, "Return a what-if copy, which accepts the grants made so far.");
  type.def("__copy__", copy);
  type.def(
      "__deepcopy__", [](const Allocator& self, handle /*memo*/) { return Allocator(self); },
      "memo"_a);
  type.def(
      "to_bytes", [](const Allocator& self) { return py::bytes(self.to_bytes()); },
      "Write a versioned, checksummed snapshot.");
  type.def_static(
      "from_bytes",
      [](handle data) { return Allocator::from_bytes(std::string_view(to_bytes(data, "data"))); },
      "data"_a, "Restore a snapshot. Find its grants again with `grant(id)`.");
  type.def("__reduce__", [](const Allocator& self) {
    return py::make_tuple(hook("restore_allocator"), py::make_tuple(py::bytes(self.to_bytes())));
  });
  type.def("__repr__", [](handle self) {
    return py::str("<Allocator, {0.model} model, {0.num_free_hosts} hosts free of {0.topology!r}>")
        .format(self);
  });
}

}  // namespace meshwright::inline v1::python
