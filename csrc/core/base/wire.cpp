#include "base/wire.hpp"

#include "base/message.hpp"

namespace meshwright::inline v1::detail {
namespace {

constexpr int kMaxGroupDepth = 100;  // The protobuf library's own limit.

void write_tag(std::string& out, std::uint32_t number, WireType type) {
  write_varint(out, std::uint64_t{number} << 3 | static_cast<std::uint64_t>(type));
}

}  // namespace

void WireReader::malformed(std::string_view problem) const {
  fail(Fault::kFormat, "malformed_proto", "not a valid ", name_, ": ", problem, " at byte ",
       rest_.data() - start_);
}

std::uint64_t WireReader::read_varint() {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < 10; ++i) {
    if (i == rest_.size()) malformed("the data ends inside the integer");
    const auto byte = static_cast<unsigned char>(rest_[i]);
    value |= std::uint64_t{byte & 0x7FU} << (7 * i);
    if (byte < 0x80) {
      rest_.remove_prefix(i + 1);
      return value;
    }
  }
  malformed("an integer is longer than 10 bytes");
}

std::string_view WireReader::take(std::uint64_t size) {
  if (size > rest_.size()) {
    malformed(concat("a field needs ", size, " bytes but only ", rest_.size(), " remain"));
  }
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

WireField WireReader::read_field(int depth) {
  const char* const begin = rest_.data();
  const auto tag = static_cast<std::uint32_t>(read_varint());
  if (rest_.data() - begin > 5) malformed("a tag is longer than 5 bytes");
  if (tag >> 3 == 0) malformed("a field has the number 0");
  if ((tag & 7) > 5) malformed(concat("a field has the wire type ", tag & 7));
  WireField field{tag >> 3, static_cast<WireType>(tag & 7), 0, {}, {}};
  switch (field.type) {
    case WireType::kVarint:
      field.value = read_varint();
      break;
    case WireType::kFixed64:
      take(8);
      break;
    case WireType::kFixed32:
      take(4);
      break;
    case WireType::kBytes:
      field.payload = take(read_varint());
      break;
    case WireType::kGroup:
      if (depth == kMaxGroupDepth) malformed("groups are nested too deeply");
      for (;;) {
        if (rest_.empty()) malformed("a group is left open");
        const WireField inner = read_field(depth + 1);
        if (inner.type != WireType::kGroupEnd) continue;
        if (inner.number != field.number) malformed("a group is closed under another number");
        break;
      }
      break;
    case WireType::kGroupEnd:
      if (depth == 0) malformed("a group is closed that was never opened");
      break;
  }
  field.encoded = {begin, rest_.data()};
  return field;
}

std::optional<WireField> WireReader::next() {
  if (rest_.empty()) return std::nullopt;
  return read_field(0);
}

WireReader WireReader::nested(const WireField& field) const {
  WireReader reader = *this;
  reader.rest_ = field.payload;
  return reader;
}

template <typename Int>
void WireReader::append_values(const WireField& field, std::vector<Int>& values) const {
  if (field.type == WireType::kVarint) return values.push_back(static_cast<Int>(field.value));
  // Coordinates are nearly always below 128, where a run is simply a byte per value.
  const std::span bytes(reinterpret_cast<const unsigned char*>(field.payload.data()),
                        field.payload.size());
  unsigned char any = 0;
  for (const unsigned char byte : bytes) any |= byte;
  if (any < 0x80) {
    values.insert(values.end(), bytes.data(), bytes.data() + bytes.size());
    return;
  }
  WireReader run = nested(field);
  while (!run.rest_.empty()) values.push_back(static_cast<Int>(run.read_varint()));
}

template void WireReader::append_values(const WireField&, std::vector<std::int32_t>&) const;
template void WireReader::append_values(const WireField&, std::vector<std::int64_t>&) const;

void write_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void write_integer(std::string& out, std::uint32_t number, std::int64_t value) {
  if (value == 0) return;
  write_tag(out, number, WireType::kVarint);
  write_varint(out, static_cast<std::uint64_t>(value));
}

void write_bytes(std::string& out, std::uint32_t number, std::string_view payload) {
  write_tag(out, number, WireType::kBytes);
  write_varint(out, payload.size());
  out += payload;
}

}  // namespace meshwright::inline v1::detail
