// Inner sources and substreams, and a line of stages that keep state, each against a loop by hand.
#include <optional>
#include <unordered_map>

#include "workloads/shape.hpp"

namespace bench {
namespace {

using namespace penstock;

constexpr auto three_from = [](i64 x) { return source::iota(x, x + 3); };
constexpr auto threes_by_hand = [](const auto& in) {
  i64 hash = 0;
  for (const i64 x : in[0]) {
    for (i64 y = x; y < x + 3; ++y) hash = hash_in(hash, y);
  }
  return hash;
};

const Registration flat_map = shape(
    "flat_map", [](const auto& in) { return in.source(0) | flow::flat_map_concat(three_from) | hashed(); },
    threes_by_hand);
const Registration switch_map = shape(
    "switch_map", [](const auto& in) { return in.source(0) | flow::switch_map(three_from) | hashed(); },
    threes_by_hand);

template <class T>
Registration over_ranges(const char* name) {
  const auto part = [](const Columns<T>& in, const T& x) {
    return std::span{in[1]}.subspan(static_cast<std::size_t>(number_of(x) & 1023), 3);
  };
  return shape<T>(
      name,
      [part](const Columns<T>& in) {
        const auto inner = [part, &in](const T& x) {
          return source::from(part(in, x)) | flow::filter(is_kept) | flow::map(scramble);
        };
        return in.source(0) | flow::flat_map_concat(inner) | hashed();
      },
      [part](const Columns<T>& in) {
        i64 hash = 0;
        for (const T& x : in[0]) {
          // NOLINTNEXTLINE(performance-for-range-copy): the stream copies each too
          for (T y : part(in, T(x))) hash = is_kept(y) ? hash_in(hash, scramble(y)) : hash;
        }
        return hash;
      });
}
const Registration flat_map_ranges = over_ranges<i64>("flat_map_ranges");
const Registration flat_map_strings = over_ranges<std::string>("flat_map_strings");

constexpr auto key_of = [](const auto& x) { return number_of(x) & 63; };
constexpr auto grouped = [](const auto& in) {
  return in.source(0) | flow::group_by(64, key_of) | flow::merge_substreams(flow::fold(i64{0}, hash_in)) |
         sink::fold(i64{0}, std::bit_xor{});
};
constexpr auto grouped_by_hand = []<class T>(const Columns<T>& in) {
  std::unordered_map<i64, i64> hashes;
  for (const T& x : in[0]) {
    i64& hash = hashes[key_of(x)];
    hash = hash_in(hash, T(x));
  }
  i64 all = 0;
  for (const auto& [key, hash] : hashes) all ^= hash;
  return all;
};
const Registration group_by = shape("group_by", grouped, grouped_by_hand);
const Registration group_by_structs = shape<Reading>("group_by_structs", grouped, grouped_by_hand);

constexpr auto begins_part = [](i64 x) { return (x & 127) == 0; };

const Registration split_when = shape(
    "split_when",
    [](const auto& in) {
      return in.source(0) | flow::split_when(begins_part) |
             flow::concat_substreams(flow::fold(i64{0}, hash_in)) | sink::fold(i64{0}, std::bit_xor{});
    },
    [](const auto& in) {
      i64 all = 0;
      i64 hash = 0;
      for (const i64 x : in[0]) {
        if (begins_part(x)) all ^= std::exchange(hash, 0);
        hash = hash_in(hash, x);
      }
      return all ^ hash;
    });

const Registration distinct_take = shape<Reading>(
    "distinct_take",
    [](const auto& in) {
      return in.source(0) | flow::filter(is_kept) |
             flow::distinct_until_changed([](const Reading& x) { return x.sensor; }) |
             flow::take(in[0].size() * 2 / 3) | flow::map(scramble) | hashed();
    },
    [](const auto& in) {
      i64 hash = 0;
      std::optional<i64> last;
      std::size_t left = in[0].size() * 2 / 3;
      for (const Reading& x : in[0]) {
        if (!is_kept(x) || std::exchange(last, x.sensor) == x.sensor) continue;
        hash = hash_in(hash, scramble(x));
        if (--left == 0) break;
      }
      return hash;
    });

}  // namespace
}  // namespace bench
