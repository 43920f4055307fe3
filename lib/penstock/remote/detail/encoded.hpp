#pragma once

// Shards on other nodes pass their elements on as bytes. So all that paces and merges them is compiled once,
// in the library, and not for each type that a program offers or calls.

#include <penstock/core/operator.hpp>
#include <penstock/remote/codec.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace penstock::remote::detail {

/// The bytes of one element. A few take no allocation.
class Encoded {
 public:
  explicit Encoded(std::string_view bytes) {
    if (bytes.size() > few_.size()) {
      many_ = Bytes::copy_of(bytes);
    } else {
      size_of_few_ = static_cast<std::uint8_t>(bytes.copy(few_.data(), bytes.size()));
    }
  }

  [[nodiscard]] std::string_view view() const {
    return many_.empty() ? std::string_view{few_.data(), size_of_few_} : many_.view();
  }
  [[nodiscard]] Reader reader() const { return many_.empty() ? Reader::of_view(view()) : Reader{many_}; }
  void weigh_on(auto& scale) const { many_.weigh_on(scale); }

  std::uint32_t shard = 0;  ///< that it is for; this does not cross

 private:
  std::uint8_t size_of_few_ = 0;
  std::array<char, 59> few_{};
  Bytes many_;
};

/// Gives the shard of an element, among so many.
template <class T>
using ShardOf = std::function<std::size_t(const T&, std::size_t)>;

template <class T>
class Encode : public Stage<T, Encoded> {
 public:
  static constexpr bool stateless = true;

  Encode() = default;
  Encode(ShardOf<T> shard_of, std::size_t shards) : shard_of_(std::move(shard_of)), shards_(shards) {}

  Ack push(const T& element, auto& next) {
    bytes_.clear();
    write(bytes_, element);
    Encoded encoded{bytes_};
    if (shards_ > 1) encoded.shard = static_cast<std::uint32_t>(shard_of_(element, shards_));
    return next.push(std::move(encoded));
  }

 private:
  ShardOf<T> shard_of_;
  std::size_t shards_ = 1;
  std::string bytes_;
};

template <class T>
struct Decode : Stage<Encoded, T> {
  static constexpr bool stateless = true;

  static Ack push(const Encoded& encoded, auto& next) {
    Reader in = encoded.reader();
    T element = read<T>(in);
    in.expect_end();
    return next.push(std::move(element));
  }
};

}  // namespace penstock::remote::detail

/// For a save, which holds the elements that are on their way.
template <>
struct penstock::Codec<penstock::remote::detail::Encoded> {
  static std::string name();
  static std::string encode(const remote::detail::Encoded& element);
  static remote::detail::Encoded decode(std::string_view bytes);
};
