// The hot methods. A docstring opens with the signature, which `inspect` reads.
#include "allocation.hpp"
#include "areas.hpp"
#include "meshwright/traversal.hpp"
#include "support/arrays.hpp"
#include "support/classes.hpp"
#include "support/fast_call.hpp"

namespace meshwright::inline v1::python {

void match_arguments(const char* method, std::span<const char* const> names, std::size_t required,
                     std::span<PyObject* const> positional, PyObject* keywords,
                     py::handle* matched) {
  const auto wrong = [&](const auto&... problem) {
    fail(Fault::kType, "bad_arguments", method, '(', detail::join(names, ", "), ") ", problem...);
  };
  if (positional.size() > names.size()) wrong("got ", positional.size(), " arguments");
  std::ranges::copy(positional, matched);
  // The values of keyword arguments follow the positional ones.
  PyObject* const* value = positional.data() + positional.size();
  for (Py_ssize_t k = 0; keywords != nullptr && k < PyTuple_GET_SIZE(keywords); ++k, ++value) {
    const std::string_view keyword = to_text(PyTuple_GET_ITEM(keywords, k), "a keyword");
    const auto i = static_cast<std::size_t>(std::ranges::find(names, keyword) - names.begin());
    if (i == names.size()) wrong("has no parameter ", detail::quote(keyword));
    if (matched[i]) wrong("got ", keyword, " twice");
    matched[i] = *value;
  }
  for (std::size_t i = 0; i < required; ++i) {
    if (!matched[i]) wrong("needs ", names[i]);
  }
}

namespace {

// Runs `work(values, out)` from one integer array to an int32 one.
py::array map_batch(const char* operation, const IntArray& input, Dims dims, py::handle out,
                    auto work) {
  py::array result =
      output_array(out, operation, py::dtype::of<std::int32_t>(), dims, {input.bytes()});
  const auto target = values_of<std::int32_t>(result);
  {
    const ReleaseGilIf released(input.size() >= kLongBatch);
    input.visit([&](auto values) { work(values, target); });
  }
  return result;
}

struct CoordToId {
  using Self = Topology;
  static constexpr const char* kName = "coord_to_id";
  static constexpr std::array kParameters{"x", "y", "z", "core"};
  static constexpr std::size_t kRequired = 3;
  static constexpr const char* kDoc =
      "coord_to_id($self, /, x, y, z, core=0)\n--\n\n"
      "Return the id of the device at a coordinate. Raises CoordinateError if there is none.";

  static py::object call(const Topology& self, const Arguments<4>& args) {
    const WideCoord at{to_int64(args[0], "x"), to_int64(args[1], "y"), to_int64(args[2], "z"),
                       args[3] ? to_int64(args[3], "core") : 0};
    const std::int32_t id = self.find_id(at);
    return own(PyLong_FromLong(id >= 0 ? id : self.coord_to_id(at)));
  }
};

struct IdToCoord {
  using Self = Topology;
  static constexpr const char* kName = "id_to_coord";
  static constexpr std::array kParameters{"id"};
  static constexpr std::size_t kRequired = 1;
  static constexpr const char* kDoc =
      "id_to_coord($self, /, id)\n--\n\nReturn a device's (x, y, z, core).";

  static py::object call(const Topology& self, const Arguments<1>& args) {
    return to_python(self.id_to_coord(to_int64(args[0], "id")));
  }
};

struct IdToHost {
  using Self = Topology;
  static constexpr const char* kName = "id_to_host";
  static constexpr std::array kParameters{"id"};
  static constexpr std::size_t kRequired = 1;
  static constexpr const char* kDoc = "id_to_host($self, /, id)\n--\n\nReturn a device's host.";

  static py::object call(const Topology& self, const Arguments<1>& args) {
    return to_python(self.id_to_host(to_int64(args[0], "id")).host);
  }
};

struct CoordsToIds {
  using Self = Topology;
  static constexpr const char* kName = "coords_to_ids";
  static constexpr std::array kParameters{"coords", "out"};
  static constexpr std::size_t kRequired = 1;
  static constexpr const char* kDoc =
      "coords_to_ids($self, /, coords, out=None)\n--\n\n"
      "Return the int32 id of each row of an array of shape (..., 4).\n\n"
      "CoordinateError names the first bad row. It leaves `out` untouched for up to 32,768 rows; "
      "beyond that, `out` may be partly written.";

  static py::object call(const Topology& self, const Arguments<2>& args) {
    const IntArray coords(args[0], "coords");
    return map_batch(kName, coords, coords.coord_rows("coords"), args[1],
                     [&](auto values, auto out) { self.coords_to_ids(values, out); });
  }
};

struct FromIds {
  using Self = Topology;
  static constexpr std::array kParameters{"ids", "out"};
  static constexpr std::size_t kRequired = 1;
};

struct IdsToCoords : FromIds {
  static constexpr const char* kName = "ids_to_coords";
  static constexpr const char* kDoc =
      "ids_to_coords($self, /, ids, out=None)\n--\n\n"
      "Return each id's (x, y, z, core), as int32 of shape (*ids.shape, 4).";

  static py::object call(const Topology& self, const Arguments<2>& args) {
    const IntArray ids(args[0], "ids");
    return map_batch(kName, ids, ids.dims_by_four(), args[1],
                     [&](auto values, auto out) { self.ids_to_coords(values, out); });
  }
};

struct IdsToHosts : FromIds {
  static constexpr const char* kName = "ids_to_hosts";
  static constexpr const char* kDoc =
      "ids_to_hosts($self, /, ids, out=None)\n--\n\nReturn each id's host number, as int32.";

  static py::object call(const Topology& self, const Arguments<2>& args) {
    const IntArray ids(args[0], "ids");
    return map_batch(kName, ids, ids.dims(), args[1],
                     [&](auto values, auto out) { self.ids_to_hosts(values, out); });
  }
};

struct IdsToOrdinals : FromIds {
  static constexpr const char* kName = "ids_to_ordinals";
  static constexpr const char* kDoc =
      "ids_to_ordinals($self, /, ids, out=None)\n--\n\n"
      "Return each id's position among its host's devices, as int32.";

  static py::object call(const Topology& self, const Arguments<2>& args) {
    const IntArray ids(args[0], "ids");
    return map_batch(kName, ids, ids.dims(), args[1],
                     [&](auto values, auto out) { self.ids_to_ordinals(values, out); });
  }
};

struct HopDistance {
  using Self = Topology;
  static constexpr const char* kName = "hop_distance";
  static constexpr std::array kParameters{"a", "b"};
  static constexpr std::size_t kRequired = 2;
  static constexpr const char* kDoc =
      "hop_distance($self, /, a, b)\n--\n\n"
      "Return the fewest links between two devices: 0 if they share a chip.";

  static py::object call(const Topology& self, const Arguments<2>& args) {
    return to_python(hop_distance(self, to_int64(args[0], "a"), to_int64(args[1], "b")));
  }
};

struct HopDistances {
  using Self = Topology;
  static constexpr const char* kName = "hop_distances";
  static constexpr std::array kParameters{"a_ids", "b_ids", "out"};
  static constexpr std::size_t kRequired = 2;
  static constexpr const char* kDoc =
      "hop_distances($self, /, a_ids, b_ids, out=None)\n--\n\n"
      "Return the int32 distance of each pair, from two arrays of the same shape.";

  static py::object call(const Topology& self, const Arguments<3>& args) {
    const IntArray a(args[0], "a_ids"), b(args[1], "b_ids");
    check_same_shape(kName, a, b);
    py::array result = output_array(args[2], kName, py::dtype::of<std::int32_t>(), a.dims(),
                                    {a.bytes(), b.bytes()});
    const auto out = values_of<std::int32_t>(result);
    {
      const ReleaseGilIf released(a.size() >= kLongBatch);
      a.visit([&](auto from) { b.visit([&](auto to) { hop_distances(self, from, to, out); }); });
    }
    return result;
  }
};

struct Allocate {
  using Self = Allocator;
  static constexpr const char* kName = "allocate";
  static constexpr std::array kParameters{"shape", "end"};
  static constexpr std::size_t kRequired = 1;
  static constexpr const char* kDoc =
      "allocate($self, /, shape, end=None)\n--\n\n"
      "Return a Grant of this many chips along x, y and z, or None if it does not fit now.\n\n"
      "`end` is when the job is expected to finish, on any clock. An illegal shape raises.";

  static py::object call(Allocator& self, const Arguments<2>& args) {
    return wrap(self.allocate(to_triple(args[0], "shape", 1), to_end(args[1])));
  }
};

struct Release {
  using Self = Allocator;
  static constexpr const char* kName = "release";
  static constexpr std::array kParameters{"grant"};
  static constexpr std::size_t kRequired = 1;
  static constexpr const char* kDoc =
      "release($self, /, grant)\n--\n\nFree a grant's hosts. A stale or foreign grant raises.";

  static py::object call(Allocator& self, const Arguments<1>& args) {
    self.release(unwrap<GrantObject>(args[0]).grant);
    return py::none();
  }
};

template <typename... Methods>
void add_fast_methods() {
  (add_fast_method<Methods>(), ...);
}

}  // namespace

void register_fast_calls() {
  add_fast_methods<CoordToId, IdToCoord, IdToHost, CoordsToIds, IdsToCoords, IdsToHosts,
                   IdsToOrdinals, HopDistance, HopDistances, Allocate, Release>();
}

}  // namespace meshwright::inline v1::python
