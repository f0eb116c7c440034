// The protobuf wire format, for the messages of the compilation cache.
#include "base/wire.hpp"

#include "areas.hpp"
#include "support/convert.hpp"

namespace meshwright::inline v1::python {
namespace {

// The last value of each field: an int, or the slice of `data` that holds its bytes. The order is
// that of each field's last appearance, which settles a oneof.
py::dict split_message(py::handle data) {
  const py::bytes owner = to_bytes(data, "the message");
  const std::string_view bytes(owner);
  py::dict fields;
  detail::WireReader reader("message", bytes);
  while (const auto field = reader.next()) {
    if (field->number > 15) continue;  // We have none so high, and keeping them would cost memory.
    const py::object number = to_python(field->number);
    if (field->type != detail::WireType::kVarint && field->type != detail::WireType::kBytes)
      continue;
    if (fields.contains(number)) PyDict_DelItem(fields.ptr(), number.ptr());
    if (field->type == detail::WireType::kVarint) {
      fields[number] = to_python(static_cast<std::int64_t>(field->value));
    } else {
      const py::ssize_t start = field->payload.data() - bytes.data();
      fields[number] = py::slice(start, start + std::ssize(field->payload), 1);
    }
  }
  return fields;
}

}  // namespace

void register_wire(py::module_& module) {
  module.def("split_message", &split_message, "data"_a);
  module.def(
      "varint",
      [](py::handle value) {
        std::string out;
        detail::write_varint(out, static_cast<std::uint64_t>(to_int64(value, "value")));
        return py::bytes(out);
      },
      "value"_a);
}

}  // namespace meshwright::inline v1::python
