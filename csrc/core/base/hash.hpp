// A fixed 64-bit hash, equal in every process. It detects accidents, not forgery.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace meshwright::inline v1::detail {

class Hasher {
 public:
  // Each step is a bijection of the state, so changing one value always changes the result.
  void add(std::uint64_t value) noexcept {
    state_ = (state_ ^ value) * 0x9E3779B97F4A7C15ULL;
    state_ ^= state_ >> 29;
  }
  void add_all(const auto& values) noexcept {
    for (const auto value : values) add(static_cast<std::uint64_t>(value));
  }
  std::uint64_t value() const noexcept { return state_; }

 private:
  std::uint64_t state_ = 0x243F6A8885A308D3ULL;
};

inline constexpr std::size_t kChecksumBytes = 8;

// The hash of some bytes, little-endian.
inline std::string checksum(std::string_view bytes) {
  Hasher hasher;
  for (const char byte : bytes) hasher.add(static_cast<unsigned char>(byte));
  std::string result;
  for (std::size_t i = 0; i < kChecksumBytes; ++i)
    result += static_cast<char>(hasher.value() >> (8 * i));
  return result;
}

}  // namespace meshwright::inline v1::detail
