#include "assignment/name_parser.hpp"

#include <limits>

#include "base/ascii.hpp"
#include "base/message.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

bool read_word(std::string_view& text, std::string_view& word) {
  if (text.empty() || !is_letter(text[0])) return false;
  word = take_while(text, [](char c) { return is_word_char(c); });
  return true;
}

// `padded` is set if the number has leading zeros.
bool read_number(std::string_view& text, std::int32_t& number, bool& padded) {
  std::int64_t value = 0;
  std::size_t size = 0;
  for (; size < text.size() && is_digit(text[size]); ++size) {
    value = 10 * value + (text[size] - '0');
    if (value > std::numeric_limits<std::int32_t>::max()) return false;
  }
  padded |= size > 1 && text[0] == '0';
  text.remove_prefix(size);
  number = static_cast<std::int32_t>(value);
  return size > 0;
}

// Reads the usual spelling of a full name, which is nearly every name in a cluster.
bool read_full(std::string_view text, NameView& name) {
  bool padded = false;
  const bool matched = consume(text, "/job:") && read_word(text, name.job) &&
                       consume(text, "/replica:") && read_number(text, name.replica, padded) &&
                       consume(text, "/task:") && read_number(text, name.task, padded) &&
                       consume(text, "/device:") && read_word(text, name.type) &&
                       consume(text, ":") && read_number(text, name.id, padded) && text.empty();
  name.is_canonical = matched && !padded;
  return matched;
}

bool read_part(std::string_view& text, NameView& name) {
  const auto word = [&](std::string_view& part) {
    part = {};
    return consume(text, "*") || read_word(text, part);
  };
  const auto number = [&](std::int32_t& part) {
    bool padded = false;
    part = -1;
    return consume(text, "*") || read_number(text, part, padded);
  };
  if (consume(text, "/job:")) return word(name.job);
  if (consume(text, "/replica:")) return number(name.replica);
  if (consume(text, "/task:")) return number(name.task);
  if (consume(text, "/device:")) {
    name.id = -1;
    return word(name.type) && (!consume(text, ":") || number(name.id));
  }
  if (consume(text, "/cpu:") || consume(text, "/CPU:")) {
    name.type = "CPU";
  } else if (consume(text, "/gpu:") || consume(text, "/GPU:")) {
    name.type = "GPU";
  } else {
    return false;
  }
  return number(name.id);
}

std::optional<NameView> try_parse_local(std::string_view text) {
  NameView name;
  bool padded = false;
  if (read_word(text, name.type) && consume(text, ":") && read_number(text, name.id, padded) &&
      text.empty()) {
    return name;
  }
  return std::nullopt;
}

std::string advice_for(std::string_view text) {
  if (!consume(text, "/physical_device:")) consume(text, "/");
  if (try_parse_local(text)) return concat("did you mean ", quote(concat("/device:", text)), '?');
  return "the form is /job:NAME/replica:N/task:N/device:TYPE:N, where any part may be left out "
         "and N is below 2^31";
}

}  // namespace

DeviceName NameView::to_name() const {
  DeviceName name;
  if (!job.empty()) name.job = job;
  if (replica >= 0) name.replica = replica;
  if (task >= 0) name.task = task;
  if (!type.empty()) name.type = type;
  if (id >= 0) name.id = id;
  return name;
}

std::optional<NameView> detail::try_parse_name(std::string_view text) noexcept {
  NameView name;
  if (read_full(text, name)) return name;
  name = {};
  if (text == "/") return name;
  while (!text.empty()) {
    if (!read_part(text, name)) return std::nullopt;
  }
  return name;
}

NameView detail::parse_name(std::string_view text) {
  if (const auto name = try_parse_name(text)) return *name;
  refuse("bad_device_name", quote(text), " is not a device name; ", advice_for(text));
}

DeviceName DeviceName::parse(std::string_view text) { return parse_name(text).to_name(); }

DeviceName DeviceName::parse_local(std::string_view text) {
  if (const auto name = try_parse_local(text)) return name->to_name();
  refuse("bad_device_name", quote(text), " is not a local device name, such as 'TPU:0'");
}

void DeviceName::check() const {
  for (const auto* part : {&job, &type}) {
    if (!*part) continue;
    std::string_view text = **part, word;
    if (!read_word(text, word) || !text.empty()) {
      refuse("bad_device_name", quote(**part),
             " cannot be a job or a type; use a letter, then letters, digits and underscores");
    }
  }
  for (const auto& part : {replica, task, id}) {
    if (part && *part < 0)
      refuse("bad_device_name", "a device name cannot hold the number ", *part);
  }
}

std::string canonical_device_name(std::string_view name, std::string_view base) {
  const auto defaults = try_parse_name(base);
  if (!defaults) refuse("bad_base", "the base ", quote(base), " is not a device name");
  if (!defaults->is_full()) {
    refuse("base_not_full", "the base ", quote(base), " needs a job, replica, task, type and id");
  }
  const auto local = try_parse_local(name);
  return (local ? *local : parse_name(name))
      .to_name()
      .with_defaults(defaults->to_name())
      .to_string();
}

bool is_tpu_device(std::string_view text) noexcept {
  const auto name = try_parse_name(text);
  return name && name->type == "TPU";
}

}  // namespace meshwright::inline v1
