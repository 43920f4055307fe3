// Junctions with several outputs, each against a loop by hand.
#include "workloads/shape.hpp"

namespace bench {
namespace {

using namespace penstock;

constexpr auto two_folds = [](const auto& in) {
  return in.source(0) | sink::broadcast(hashed(), flow::map(scramble) | hashed());
};
constexpr auto two_folds_by_hand = []<class T>(const Columns<T>& in) {
  i64 first = 0;
  i64 second = 0;
  for (T x : in[0]) {  // NOLINT(performance-for-range-copy): as a source does
    first = hash_in(first, T(x));
    second = hash_in(second, scramble(x));
  }
  return first ^ second;
};
const Registration broadcast = shape("broadcast", two_folds, two_folds_by_hand);
const Registration broadcast_structs = shape<Reading>("broadcast_structs", two_folds, two_folds_by_hand);
const Registration broadcast_strings = shape<std::string>("broadcast_strings", two_folds, two_folds_by_hand);

const Registration also_to = shape(
    "also_to",
    [](const auto& in) { return in.source(0) | flow::also_to(hashed()) | flow::map(scramble) | hashed(); },
    two_folds_by_hand);

const Registration partition = shape(
    "partition",
    [](const auto& in) {
      return graph::build([&in](graph::Builder& g) {
        auto [even, odd] = graph::partition<2>(g.add(in.source(0)), [](i64 x) { return x & 1; });
        return std::pair{even | hashed(), odd | flow::map(scramble) | hashed()};
      });
    },
    [](const auto& in) {
      i64 even = 0;
      i64 odd = 0;
      for (const i64 x : in[0]) (x & 1) == 0 ? even = hash_in(even, x) : odd = hash_in(odd, scramble(x));
      return even ^ odd;
    });

constexpr auto shifted = [](i64 x) { return x >> 3; };

const Registration diamond_ports = shape(
    "diamond_ports",
    [](const auto& in) {
      return graph::build([&in](graph::Builder& g) {
        auto [left, right] = graph::broadcast<2>(g.add(in.source(0)));
        return graph::zip_with(left | flow::map(scramble), right | flow::map(shifted), std::bit_xor{}) |
               hashed();
      });
    },
    [](const auto& in) {
      i64 hash = 0;
      for (const i64 x : in[0]) hash = hash_in(hash, scramble(x) ^ shifted(x));
      return hash;
    });

}  // namespace
}  // namespace bench
