// What the shapes of graph share. Each reads its elements from vectors, and is timed beside a loop by hand.
#pragma once

#include <penstock/penstock.hpp>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "workload.hpp"

namespace bench {

struct Reading {
  i64 sensor;
  i64 time;
  i64 value;
};

inline i64 number_of(i64 x) { return x; }
inline i64 number_of(const Reading& reading) { return reading.value; }
inline i64 number_of(const std::string& text) { return static_cast<i64>(text.size()) + text[4]; }

template <class T>
T element_of(i64 x) {
  if constexpr (std::is_same_v<T, Reading>) {
    return {x & 63, x >> 6, x};
  } else if constexpr (std::is_same_v<T, std::string>) {
    return std::to_string(x + 1'000'000) + " is a number that needs the heap";
  } else {
    return x;
  }
}

/// Three vectors of `count` elements that look random, or with `sorted` rise in random steps.
template <class T>
struct Columns {
  Columns(i64 count, bool sorted) {
    for (i64 next = 0; auto& column : all) {
      std::vector<i64> numbers;
      while (std::ssize(numbers) < count) numbers.push_back(peer::mix(next++) & 0xffffff);
      if (sorted) std::ranges::sort(numbers);
      std::ranges::transform(numbers, std::back_inserter(column), element_of<T>);
    }
  }

  const std::vector<T>& operator[](std::size_t i) const { return all[i]; }
  [[nodiscard]] auto source(std::size_t i) const { return penstock::source::from(std::span{all[i]}); }

  std::array<std::vector<T>, 3> all;
};

inline constexpr auto scramble = [](const auto& x) { return peer::mix(number_of(x)); };
inline constexpr auto is_kept = [](const auto& x) { return peer::keep(number_of(x)); };
/// Depends on the order of the elements.
inline constexpr auto hash_in = [](i64 hash, const auto& x) {
  return peer::hash_in_order(hash, number_of(x));
};
/// Does not, and is as much work.
inline constexpr auto mix_in = [](i64 total, const auto& x) { return peer::add(total, scramble(x)); };

inline auto hashed() { return penstock::sink::fold(i64{0}, hash_in); }

inline i64 checksum_of(const penstock::Future<i64>& future) { return future.get(); }
inline i64 checksum_of(const auto& futures) {
  const auto& [first, second] = futures;
  return first.get() ^ second.get();
}

/// `make(columns)` is a whole stream, and `by_hand(columns)` gives its result.
template <class T = i64>
Registration shape(const char* name, auto make, auto by_hand, bool sorted = false) {
  const auto time_stream = [=](i64 count) {
    const Columns<T> columns{count, sorted};
    penstock::Runtime rt;
    const auto stream = make(columns);
    peer::time(count, "ns/element", [&] { return checksum_of(stream.run(rt)); });
  };
  const auto time_loop = [=](i64 count) {
    const Columns<T> columns{count, sorted};
    peer::time(count, "ns/element", [&] { return by_hand((&columns)[opaque(0)]); });
  };
  return Registration{{.name = name,
                       .size = 300'000,
                       .penstock = time_stream,
                       .checksum =
                           [=](i64 count) {
                             return by_hand(Columns<T>{count, sorted});
                           },
                       .by_hand = time_loop}};
}

}  // namespace bench
