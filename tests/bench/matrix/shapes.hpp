// Each shape as a flow, and as the loop that one would write for it.
//
// `E` describes a type of element: `make(i)` makes one, `key(e)` reads a number from it, and
// `touch(e)` changes it.
#pragma once

#include <utility>

#include "matrix.hpp"

namespace matrix {

template <class E>
using TypeOf = decltype(E::make(0));

template <class E>
auto elements(i64 count) {
  return source::iota<i64>(0, count) | flow::map([](i64 i) { return E::make(i); });
}

/// Adds an element to a checksum. It escapes first, so that all of it must have been made.
template <class E>
i64 add(i64 total, const TypeOf<E>& element) {
  if constexpr (std::is_class_v<TypeOf<E>>) asm volatile("" : : "m"(element));
  total += E::key(element);
  asm volatile("" : "+r"(total));
  return total;
}

/// `shape(count)` is a flow, and `loop(count, emit)` emits the same elements in some order.
template <class E>
Row row(const char* name, auto shape, auto loop) {
  using T = TypeOf<E>;
  const auto total = sink::fold(i64{0}, [](i64 sum, const T& element) { return add<E>(sum, element); });
  const auto by_hand = [loop](i64 count) {
    i64 sum = 0;
    loop(count, [&](const T& element) { sum = add<E>(sum, element); });
    return sum;
  };
  const auto around = [total](i64 count, const Flow<T, T>& middle) -> Stream {
    return Source<T>{elements<E>(count)} | middle | Sink<T, Future<i64>>{total};
  };
  Row made{name,
           E::name,
           by_hand,
           [=](i64 count) -> Stream { return elements<E>(count) | shape(count) | total; },
           [=](i64 count) { return around(count, shape(count)); },
           [=](i64 count) -> Stream { return elements<E>(count) | shape(count).async() | total; }};
  if constexpr (Copyable<T>) {
    made.remote = [=, offer = std::string{name} + E::name](remote::Node& server, remote::Node& client) {
      server.offer(offer, [shape](i64 count) { return Flow<T, T>{shape(count)}; });
      return [=, &client, address = server.address()](i64 count) {
        return around(count, client.flow<T, T>(address, offer, count));
      };
    };
  }
  return made;
}

template <class E>
Row sift() {
  using T = TypeOf<E>;
  const auto kept = [](const T& element) { return E::key(element) % 3 != 0; };
  const auto touched = [](T element) { return E::touch(element), std::move(element); };
  return row<E>(
      "sift", [=](i64 /*count*/) { return flow::filter(kept) | flow::map(touched); },
      [=](i64 count, auto emit) {
        for (i64 i = 0; i < count; ++i) {
          if (T element = E::make(i); kept(element)) emit(touched(std::move(element)));
        }
      });
}

template <class E>
Row number() {
  using T = TypeOf<E>;
  return row<E>(
      "number",
      [](i64 count) {
        return flow::zip_with_index() | flow::drop(3) |
               flow::take_while([count](const auto& pair) { return std::cmp_less(pair.second, count - 1); }) |
               flow::map([](auto&& pair) -> T { return std::move(pair.first); });
      },
      [](i64 count, auto emit) {
        for (i64 i = 3; i < count - 1; ++i) emit(E::make(i));
      });
}

template <class E>
Row batch() {
  using T = TypeOf<E>;
  return row<E>(
      "batch",
      [](i64 /*count*/) {
        return flow::grouped(20) | flow::map_concat([](std::vector<T> group) { return group; });
      },
      [](i64 count, auto emit) {
        for (i64 i = 0; i < count;) {
          std::vector<T> group;
          group.reserve(20);
          for (; i < count && group.size() < 20; ++i) group.push_back(E::make(i));
          for (const T& element : group) emit(element);
        }
      });
}

template <class E>
Row nest() {
  using T = TypeOf<E>;
  return row<E>(
      "nest",
      [](i64 /*count*/) {
        return flow::flat_map_concat([](const T& element) { return elements<E>(E::key(element) % 4); });
      },
      [](i64 count, auto emit) {
        for (i64 i = 0; i < count; ++i) {
          for (i64 j = 0, inner = E::key(E::make(i)) % 4; j < inner; ++j) emit(E::make(j));
        }
      });
}

template <class E>
Row merge() {
  return row<E>(
      "merge", [](i64 count) { return flow::merge(elements<E>(count)); },
      [](i64 count, auto emit) {
        for (i64 i = 0; i < 2 * count; ++i) emit(E::make(i / 2));
      });
}

template <class E>
Row zip() {
  using T = TypeOf<E>;
  const auto larger = [](std::pair<T, T>&& two) -> T {
    return std::move(E::key(two.first) < E::key(two.second) ? two.second : two.first);
  };
  return row<E>(
      "zip", [=](i64 count) { return flow::zip(elements<E>(count)) | flow::map(larger); },
      [=](i64 count, auto emit) {
        for (i64 i = 0; i < count; ++i) emit(larger({E::make(i), E::make(i)}));
      });
}

template <class... Es>
std::vector<Row> rows_of() {
  return {sift<Es>()..., number<Es>()..., batch<Es>()..., nest<Es>()..., merge<Es>()..., zip<Es>()...};
}

}  // namespace matrix
