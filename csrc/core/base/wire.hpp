// The protobuf wire format.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace meshwright::inline v1::detail {

enum class WireType : std::uint8_t { kVarint, kFixed64, kBytes, kGroup, kGroupEnd, kFixed32 };

struct WireField {
  std::uint32_t number;
  WireType type;
  std::uint64_t value;       // Of a varint.
  std::string_view payload;  // Of a length-delimited field.
  std::string_view encoded;  // The whole field, tag included.

  bool is(std::uint32_t wanted, WireType wanted_type) const {
    return number == wanted && type == wanted_type;
  }
  // Whether this is one value or a packed run of the repeated integer field `wanted`.
  bool is_repeated(std::uint32_t wanted) const {
    return is(wanted, WireType::kVarint) || is(wanted, WireType::kBytes);
  }
  std::int32_t as_int32() const { return static_cast<std::int32_t>(value); }
};

// Reads a message field by field. Throws Error("malformed_proto"), naming the byte offset.
class WireReader {
 public:
  WireReader(std::string_view message_name, std::string_view bytes)
      : name_(message_name), start_(bytes.data()), rest_(bytes) {}

  std::optional<WireField> next();
  // A reader of the message inside a length-delimited field.
  WireReader nested(const WireField& field) const;
  // Appends the values of a repeated integer field, packed or not.
  template <typename Int>
  void append_values(const WireField& field, std::vector<Int>& values) const;

 private:
  WireField read_field(int depth);
  std::uint64_t read_varint();
  std::string_view take(std::uint64_t size);
  [[noreturn]] void malformed(std::string_view problem) const;

  std::string_view name_;
  const char* start_;
  std::string_view rest_;
};

void write_varint(std::string& out, std::uint64_t value);
// Writes nothing for zero, as proto3 does.
void write_integer(std::string& out, std::uint32_t number, std::int64_t value);
void write_bytes(std::string& out, std::uint32_t number, std::string_view payload);

// Writes nothing for an empty list.
template <typename Int>
void write_packed(std::string& out, std::uint32_t number, const std::vector<Int>& values) {
  std::string run;
  run.reserve(values.size());
  for (const std::int64_t value : values) write_varint(run, static_cast<std::uint64_t>(value));
  if (!run.empty()) write_bytes(out, number, run);
}

}  // namespace meshwright::inline v1::detail
