// The text form of a TopologyProto.
#include <algorithm>
#include <array>
#include <charconv>

#include "base/ascii.hpp"
#include "base/message.hpp"
#include "meshwright/protos.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

constexpr std::array<std::string_view, 3> kEmbeddingNames{"UNSUPPORTED", "V1", "V2"};

class TextParser {
 public:
  explicit TextParser(std::string_view text) : text_(text), rest_(text) {
    consume(rest_, "\xEF\xBB\xBF");  // A byte-order mark.
  }

  TopologyProto topology() {
    TopologyProto proto;
    while (!at_end()) {
      const std::string_view name = word();
      if (name == "mesh_shape") {
        repeated(proto.mesh_shape);
      } else if (name == "num_tasks") {
        scalar(name, proto.num_tasks);
      } else if (name == "num_tpu_devices_per_task") {
        scalar(name, proto.num_tpu_devices_per_task);
      } else if (name == "device_coordinates") {
        repeated(proto.device_coordinates);
      } else if (name == "tpu_hardware_feature") {
        if (proto.hardware_feature) malformed("tpu_hardware_feature is given twice");
        proto.hardware_feature = feature();
      } else {
        unknown_field(name,
                      "mesh_shape, num_tasks, num_tpu_devices_per_task, device_coordinates "
                      "and tpu_hardware_feature");
      }
      if (!accept(",")) accept(";");
    }
    return proto;
  }

 private:
  HardwareFeature feature() {
    accept(":");
    const bool angled = accept("<");
    if (!angled) expect("{");
    HardwareFeature feature;
    while (!accept(angled ? ">" : "}")) {
      if (at_end()) malformed("tpu_hardware_feature is not closed");
      const std::string_view name = word();
      if (name == "embedding_feature") {
        start_scalar(name, feature.embedding_feature);
        feature.embedding_feature = embedding();
      } else if (name == "num_embedding_devices_per_chip") {
        scalar(name, feature.num_embedding_devices_per_chip);
      } else {
        unknown_field(name, "embedding_feature and num_embedding_devices_per_chip");
      }
      if (!accept(",")) accept(";");
    }
    return feature;
  }

  std::int32_t embedding() {
    if (at_end() || !is_letter(rest_[0])) return integer();
    const std::string_view name = word();
    const auto found = std::ranges::find(kEmbeddingNames, name);
    if (found == kEmbeddingNames.end()) {
      malformed(concat(quote(name), " is not one of ", join(kEmbeddingNames, ", ")));
    }
    return static_cast<std::int32_t>(found - kEmbeddingNames.begin());
  }

  // In proto3 a field that holds zero counts as not given.
  void start_scalar(std::string_view name, std::int32_t present) {
    if (present != 0) malformed(concat(name, " is given twice"));
    expect(":");
  }

  void scalar(std::string_view name, std::int32_t& field) {
    start_scalar(name, field);
    field = integer();
  }

  void repeated(std::vector<std::int32_t>& values) {
    expect(":");
    if (!accept("[")) return values.push_back(integer());
    if (accept("]")) return;
    do {
      values.push_back(integer());
    } while (accept(","));
    expect("]");
  }

  std::int32_t integer() {
    const bool negative = accept("-");
    skip_blanks();
    const std::string_view token =
        take_while(rest_, [](char c) { return is_word_char(c) || c == '.'; });
    std::string_view digits = token;
    const int base =
        consume(digits, "0x") || consume(digits, "0X") ? 16 : (digits.starts_with('0') ? 8 : 10);
    std::uint32_t size = 0;
    const char* const end = digits.data() + digits.size();
    const auto [stop, problem] = std::from_chars(digits.data(), end, size, base);
    if (problem != std::errc() || stop != end || size > (1U << 31) - (negative ? 0 : 1)) {
      malformed(concat("expected a 32-bit integer, found ", token.empty() ? here() : quote(token)));
    }
    return static_cast<std::int32_t>(negative ? 0U - size : size);
  }

  void skip_blanks() {
    take_while(rest_, is_space);
    while (rest_.starts_with('#')) {
      take_while(rest_, [](char c) { return c != '\n'; });
      take_while(rest_, is_space);
    }
  }

  bool at_end() {
    skip_blanks();
    return rest_.empty();
  }

  bool accept(std::string_view symbol) { return !at_end() && consume(rest_, symbol); }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) malformed(concat("expected ", quote(symbol), ", found ", here()));
  }

  std::string_view word() { return take_while(rest_, is_word_char); }

  std::string here() const { return rest_.empty() ? "the end" : quote(rest_.substr(0, 12)); }

  [[noreturn]] void unknown_field(std::string_view name, std::string_view known) const {
    malformed(concat(name.empty() ? here() : quote(name), " is not a field; there are ", known));
  }

  [[noreturn]] void malformed(std::string_view problem) const {
    const auto line = std::ranges::count(text_.substr(0, text_.size() - rest_.size()), '\n') + 1;
    fail(Fault::kFormat, "malformed_text", "not a valid TopologyProto: line ", line, ": ", problem);
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

TopologyProto TopologyProto::from_text(std::string_view text) {
  return TextParser(text).topology();
}

std::string TopologyProto::to_text() const {
  std::string out;
  const auto line = [&](std::string_view name, const auto& value) {
    out += concat(name, ": ", value, '\n');
  };
  for (const std::int32_t size : mesh_shape) line("mesh_shape", size);
  if (num_tasks != 0) line("num_tasks", num_tasks);
  if (num_tpu_devices_per_task != 0) line("num_tpu_devices_per_task", num_tpu_devices_per_task);
  for (const std::int32_t value : device_coordinates) line("device_coordinates", value);
  if (hardware_feature) {
    out += "tpu_hardware_feature {\n";
    if (const std::int32_t value = hardware_feature->embedding_feature; value != 0) {
      const bool named = value > 0 && value < std::ssize(kEmbeddingNames);
      line("  embedding_feature", named ? concat(kEmbeddingNames[value]) : concat(value));
    }
    if (const std::int32_t count = hardware_feature->num_embedding_devices_per_chip; count != 0) {
      line("  num_embedding_devices_per_chip", count);
    }
    out += "}\n";
  }
  return out;
}

}  // namespace meshwright::inline v1
