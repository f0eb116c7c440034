#include "meshwright/shapes.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <limits>

#include "base/ascii.hpp"
#include "base/message.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

struct ElementType {
  std::string_view name;
  std::int64_t bytes;
};

constexpr auto kElementTypes = std::to_array<ElementType>(
    {{"pred", 1},   {"s8", 1},         {"s16", 2},      {"s32", 4},        {"s64", 8},
     {"u8", 1},     {"u16", 2},        {"u32", 4},      {"u64", 8},        {"f16", 2},
     {"bf16", 2},   {"f32", 4},        {"f64", 8},      {"c64", 8},        {"c128", 16},
     {"f8e3m4", 1}, {"f8e4m3", 1},     {"f8e4m3fn", 1}, {"f8e4m3fnuz", 1}, {"f8e4m3b11fnuz", 1},
     {"f8e5m2", 1}, {"f8e5m2fnuz", 1}, {"f8e8m0fnu", 1}});

class ShapeParser {
 public:
  explicit ShapeParser(std::string_view text) : text_(text), rest_(text) {}

  BoundedShape shape() {
    take_while(rest_, is_space);
    std::string type(take_while(rest_, is_word_char));
    for (char& letter : type)
      letter = is_letter(letter) ? static_cast<char>(letter | 0x20) : letter;
    std::vector<std::int64_t> bounds;
    std::vector<bool> dynamic;
    expect("[");
    list("]", [&] {
      dynamic.push_back(accept("<="));
      bounds.push_back(number());
    });
    if (accept("{")) {
      std::int64_t minor = std::ssize(bounds);
      bool row_major = true;
      list("}", [&] { row_major = number() == --minor && row_major; });
      if (!row_major || minor != 0) malformed("only the row-major layout is supported");
    }
    take_while(rest_, is_space);
    if (!rest_.empty()) malformed("expected the end");
    return {type, std::move(bounds), std::move(dynamic)};
  }

 private:
  void list(std::string_view close, auto item) {
    if (accept(close)) return;
    do {
      item();
    } while (accept(","));
    expect(close);
  }

  std::int64_t number() {
    take_while(rest_, is_space);
    const std::string_view digits = take_while(rest_, is_digit);
    std::int64_t value = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) {
      malformed("expected a size below 2^63");
    }
    return value;
  }

  bool accept(std::string_view symbol) {
    take_while(rest_, is_space);
    return consume(rest_, symbol);
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) malformed(concat("expected ", quote(symbol)));
  }

  [[noreturn]] void malformed(std::string_view problem) const {
    fail(Fault::kFormat, "bad_shape_text", quote(text_),
         " is not a shape like s32[<=3,4]: ", problem, " at character ",
         text_.size() - rest_.size());
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::int64_t count_elements(std::span<const std::int64_t> dims, std::int64_t entry) {
  const auto shape = [&] { return entry < 0 ? std::string("the shape") : concat("entry ", entry); };
  if (dims.size() > kMaxTensorRank) {
    fail(Fault::kLimit, "too_many_dims", shape(), " has ", dims.size(),
         " dimensions; the limit is ", kMaxTensorRank);
  }
  std::int64_t count = 1;
  for (std::size_t d = 0; d < dims.size(); ++d) {
    const std::int64_t size = dims[d];
    if (size < 0)
      refuse("negative_dim", "dimension ", d, " of ", shape(), " is ", size,
             "; it must be at least 0");
    if (__builtin_mul_overflow(count, size, &count)) {
      fail(Fault::kLimit, "too_many_elements", "dimension ", d, " of ", shape(),
           " takes it past 2^63 - 1 elements");
    }
  }
  return count;
}

BoundedShape::BoundedShape(std::string_view element_type, std::vector<std::int64_t> bounds,
                           std::vector<bool> dynamic)
    : bounds_(std::move(bounds)), dynamic_(std::move(dynamic)) {
  const auto type = std::ranges::find(kElementTypes, element_type, &ElementType::name);
  if (type == kElementTypes.end()) {
    refuse("unknown_element_type", quote(element_type),
           " is not an XLA type of whole bytes, such as pred, s32, u8, bf16 or f32");
  }
  element_type_ = type->name;
  if (dynamic_.size() != bounds_.size()) {
    refuse("length_mismatch", "there are ", bounds_.size(), " bounds and ", dynamic_.size(),
           " dynamic flags");
  }
  const std::int64_t count = count_elements(bounds_);
  const bool has_sizes = std::ranges::count(dynamic_, true) > 0;
  if (count > (std::int64_t{1} << 62) / type->bytes ||
      (has_sizes && std::ranges::max(bounds_) > std::numeric_limits<std::int32_t>::max())) {
    fail(Fault::kLimit, "too_many_elements", quote(to_string()),
         " is too large: a buffer holds at most 2^62 bytes, and stores its sizes in 32 bits");
  }
  data_bytes_ = count * type->bytes;
}

BoundedShape BoundedShape::parse(std::string_view text) { return ShapeParser(text).shape(); }

std::string BoundedShape::to_string() const {
  std::string text = concat(element_type_, '[');
  for (std::size_t d = 0; d < bounds_.size(); ++d)
    text += concat(d > 0 ? "," : "", dynamic_[d] ? "<=" : "", bounds_[d]);
  return text + ']';
}

std::int64_t BoundedShape::buffer_bytes() const noexcept {
  return data_bytes_ + (std::ranges::count(dynamic_, true) > 0 ? 4 * std::ssize(bounds_) : 0);
}

void BoundedShape::check_sizes(std::span<const std::int64_t> sizes) const {
  if (sizes.size() != bounds_.size()) {
    refuse("bad_sizes", to_string(), " needs ", bounds_.size(), " sizes, not ", sizes.size());
  }
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] > bounds_[d] || sizes[d] < (dynamic_[d] ? 0 : bounds_[d])) {
      refuse("bad_sizes", "dimension ", d, " has size ", sizes[d], ", but in ", to_string(),
             " it must be ", dynamic_[d] ? "in 0.." : "", bounds_[d]);
    }
  }
}

void BoundedShape::check_length(std::size_t length) const {
  if (static_cast<std::int64_t>(length) != buffer_bytes()) {
    fail(Fault::kFormat, "bad_buffer", "a buffer of ", to_string(), " has ", buffer_bytes(),
         " bytes, not ", length);
  }
}

std::vector<std::int64_t> BoundedShape::read_sizes(std::span<const std::byte> buffer) const {
  check_length(buffer.size());
  std::vector<std::int64_t> sizes = bounds_;
  for (std::size_t at = data_bytes_, d = 0; at < buffer.size(); at += 4, ++d) {
    std::int32_t size = 0;
    std::memcpy(&size, &buffer[at], 4);
    sizes[d] = size;
  }
  check_sizes(sizes);
  return sizes;
}

void BoundedShape::write_sizes(std::span<const std::int64_t> sizes,
                               std::span<std::byte> buffer) const {
  check_length(buffer.size());
  check_sizes(sizes);
  for (std::size_t at = data_bytes_, d = 0; at < buffer.size(); at += 4, ++d) {
    const auto size = static_cast<std::int32_t>(sizes[d]);
    std::memcpy(&buffer[at], &size, 4);
  }
}

}  // namespace meshwright::inline v1
