// The output side of padding, which every kind of input shares.
#pragma once

#include "arrays.hpp"
#include "meshwright/padding.hpp"

namespace meshwright::inline v1::python {

// Padding counts as long from this many bytes.
inline constexpr std::size_t kLongCopy = std::size_t{16} << 20;

struct PadTarget {
  // Asks `request`, a shapes.padding.Request, for the bounds and the fill, which runs Python code.
  // Then checks `sizes` against the bounds, or clips them if the request truncates.
  PadTarget(py::handle request, const py::dtype& dtype, std::int64_t count, std::size_t rank,
            std::vector<std::int64_t> sizes);

  std::span<const std::byte> fill_bytes() const {
    return std::as_bytes(std::span(std::string_view(fill)));
  }
  // (padded, sizes)
  py::tuple result() const;

  PaddedLayout layout;
  std::vector<std::int64_t> sizes;
  py::bytes fill;
  py::array array;
  std::span<std::byte> bytes;
  Destination destination = Destination::kFresh;
};

// Pads flat lists of plain numbers. Returns None, with any `out` untouched, if they are not that.
py::object pad_lists(const py::tuple& rows, py::handle request);

}  // namespace meshwright::inline v1::python
