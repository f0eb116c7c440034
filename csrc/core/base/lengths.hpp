// The checks that every batch call makes of its arrays' lengths.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/message.hpp"

namespace meshwright::inline v1::detail {

// Throws unless a batch's two inputs pair up.
inline void check_same_length(std::string_view operation, std::size_t first, std::size_t second) {
  if (first != second) {
    refuse("length_mismatch", operation, ": the inputs have ", first, " and ", second, " values");
  }
}

// Throws unless a batch's output has the size of its result.
inline void check_out_size(std::string_view operation, std::size_t given, std::size_t needed) {
  if (given != needed) {
    refuse("bad_out", operation, ": out holds ", given, " values, but the result has ", needed);
  }
}

}  // namespace meshwright::inline v1::detail
