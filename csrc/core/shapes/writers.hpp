// Two ways to write an output from start to end, as runs of data and runs of padding.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "kernels/kernels.hpp"

namespace meshwright::inline v1::detail {

// One element, repeated.
class FillPattern {
 public:
  explicit FillPattern(std::span<const std::byte> item) {
    is_uniform_ = std::ranges::count(item, item[0]) == std::ssize(item);
    do {
      block_.insert(block_.end(), item.begin(), item.end());
    } while (!is_uniform_ && block_.size() < 2048);
  }

  bool is_zero() const { return is_uniform_ && block_[0] == std::byte{0}; }

  // Passes successive whole elements, `size` bytes in all, to write(data, size).
  void emit(std::size_t size, auto write) const {
    for (std::size_t part = 0; size > 0; size -= part) {
      part = std::min(size, block_.size());
      write(block_.data(), part);
    }
  }

  void write(std::byte* to, std::size_t size) const {
    if (is_uniform_) {
      std::memset(to, static_cast<int>(block_[0]), size);
      return;
    }
    emit(size, [&](const std::byte* data, std::size_t part) { to = std::copy_n(data, part, to); });
  }

  bool is_uniform() const { return is_uniform_; }

 private:
  std::vector<std::byte> block_;
  bool is_uniform_;
};

class DirectWriter {
 public:
  DirectWriter(std::byte* out, const FillPattern& fill, bool skip_fill)
      : next_(out), fill_(fill), skip_fill_(skip_fill) {}

  void copy(const std::byte* data, std::size_t size) { next_ = std::copy_n(data, size, next_); }
  void fill(std::size_t size) {
    if (!skip_fill_ && size > 0) fill_.write(next_, size);
    next_ += size;
  }

 private:
  std::byte* next_;
  const FillPattern& fill_;
  bool skip_fill_;
};

// Gathers runs in a small buffer and sends it out in whole cache lines that bypass the cache.
class StreamingWriter {
 public:
  StreamingWriter(const Kernels& kernel, std::byte* out, const FillPattern& fill)
      : kernel_(kernel),
        next_(out),
        fill_(fill),
        room_(kBufferBytes - reinterpret_cast<std::uintptr_t>(out) % kLineBytes) {}
  StreamingWriter(const StreamingWriter&) = delete;
  StreamingWriter& operator=(const StreamingWriter&) = delete;
  ~StreamingWriter() {
    std::copy_n(buffer_, used_, next_);
    kernel_.finish_streaming();
  }

  void copy(const std::byte* data, std::size_t size) {
    append(size, [&](std::byte* to, std::size_t part) {
      std::copy_n(data, part, to);
      data += part;
    });
  }
  void fill(std::size_t size) {
    if (fill_.is_uniform())
      return append(size, [&](std::byte* to, std::size_t part) { fill_.write(to, part); });
    fill_.emit(size, [&](const std::byte* data, std::size_t part) { copy(data, part); });
  }

 private:
  static constexpr std::size_t kBufferBytes = 1024;

  void append(std::size_t size, auto write) {
    for (std::size_t part = 0; size > 0; size -= part) {
      part = std::min(size, room_ - used_);
      write(buffer_ + used_, part);
      used_ += part;
      if (used_ < room_) return;
      if (room_ == kBufferBytes) {
        kernel_.stream_lines({buffer_, used_}, next_);
      } else {
        std::copy_n(buffer_, used_, next_);  // The first part, which brings `next_` into line.
      }
      next_ += used_;
      used_ = 0;
      room_ = kBufferBytes;
    }
  }

  alignas(kLineBytes) std::byte buffer_[kBufferBytes];
  const Kernels& kernel_;
  std::byte* next_;
  const FillPattern& fill_;
  std::size_t room_;
  std::size_t used_ = 0;
};

}  // namespace meshwright::inline v1::detail
