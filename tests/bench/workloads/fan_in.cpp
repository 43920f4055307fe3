// Junctions with several inputs, each against a loop by hand.
#include <numeric>

#include "workloads/shape.hpp"

namespace bench {
namespace {

using namespace penstock;

constexpr auto differ = [](const auto&... each) { return (number_of(each) ^ ...); };

constexpr auto zip_of_mapped = [](const auto& in) {
  return in.source(0) | flow::map(scramble) | flow::zip_with(in.source(1) | flow::map(scramble), differ) |
         hashed();
};
constexpr auto zip_of_mapped_by_hand = [](const auto& in) {
  i64 hash = 0;
  for (std::size_t i = 0; i < in[0].size(); ++i)
    hash = hash_in(hash, scramble(in[0][i]) ^ scramble(in[1][i]));
  return hash;
};
const Registration zip = shape("zip", zip_of_mapped, zip_of_mapped_by_hand);

constexpr auto zip_of_two = [](const auto& in) {
  return in.source(0) | flow::zip_with(in.source(1), differ) | hashed();
};
constexpr auto zip_of_two_by_hand = []<class T>(const Columns<T>& in) {
  i64 hash = 0;
  for (std::size_t i = 0; i < in[0].size(); ++i) hash = hash_in(hash, differ(T(in[0][i]), T(in[1][i])));
  return hash;
};
const Registration zip_structs = shape<Reading>("zip_structs", zip_of_two, zip_of_two_by_hand);
const Registration zip_strings = shape<std::string>("zip_strings", zip_of_two, zip_of_two_by_hand);

const Registration zip3 = shape(
    "zip3",
    [](const auto& in) {
      return source::zip(in.source(0) | flow::map(scramble), in.source(1) | flow::map(scramble),
                         in.source(2)) |
             flow::map([](const auto& row) { return std::apply(differ, row); }) | hashed();
    },
    [](const auto& in) {
      i64 hash = 0;
      for (std::size_t i = 0; i < in[0].size(); ++i)
        hash = hash_in(hash, differ(scramble(in[0][i]), scramble(in[1][i]), in[2][i]));
      return hash;
    });

const Registration zip_filtered = shape(
    "zip_filtered",
    [](const auto& in) {
      return in.source(0) | flow::filter(is_kept) |
             flow::zip_with(in.source(1) | flow::filter(is_kept), differ) | hashed();
    },
    [](const auto& in) {
      i64 hash = 0;
      auto other = in[1].begin();
      for (const i64 x : in[0]) {
        if (!is_kept(x)) continue;
        other = std::find_if(other, in[1].end(), is_kept);
        if (other == in[1].end()) break;
        hash = hash_in(hash, x ^ *other++);
      }
      return hash;
    });

const Registration zip_erased = shape(
    "zip_erased",
    [](const auto& in) {
      return source::zip(Source<i64>{in.source(0)}, Source<i64>{in.source(1)}) |
             flow::map([](const auto& row) { return row.first ^ row.second; }) | hashed();
    },
    zip_of_two_by_hand);

constexpr auto merged_by_hand = []<class T>(const Columns<T>& in) {
  i64 total = 0;
  for (const auto& column : {&in[0], &in[1]}) {
    for (const T& x : *column) total = mix_in(total, T(x));
  }
  return total;
};
constexpr auto merge_of_two = [](const auto& in) {
  return in.source(0) | flow::merge(in.source(1)) | sink::fold(i64{0}, mix_in);
};
const Registration merge = shape("merge", merge_of_two, merged_by_hand);
const Registration merge_strings = shape<std::string>("merge_strings", merge_of_two, merged_by_hand);

const Registration merge3 = shape(
    "merge3",
    [](const auto& in) {
      return source::merge(in.source(0), in.source(1) | flow::filter(is_kept),
                           in.source(2) | flow::map(scramble)) |
             sink::fold(i64{0}, mix_in);
    },
    [](const auto& in) {
      i64 total = 0;
      for (const i64 x : in[0]) total = mix_in(total, x);
      for (const i64 x : in[1]) total = is_kept(x) ? mix_in(total, x) : total;
      for (const i64 x : in[2]) total = mix_in(total, scramble(x));
      return total;
    });

Registration interleaving(const char* name, std::size_t usual_segment) {
  return shape(
      name,
      [usual_segment](const auto& in) {
        return in.source(0) | flow::interleave(in.source(1), usual_segment) | hashed();
      },
      [usual_segment](const auto& in) {
        const auto segment = static_cast<std::size_t>(opaque(static_cast<i64>(usual_segment)));
        i64 hash = 0;
        for (std::size_t first = 0; first < in[0].size(); first += segment) {
          const std::size_t last = std::min(first + segment, in[0].size());
          for (std::size_t i = first; i < last; ++i) hash = hash_in(hash, in[0][i]);
          for (std::size_t i = first; i < last; ++i) hash = hash_in(hash, in[1][i]);
        }
        return hash;
      });
}
const Registration interleave1 = interleaving("interleave1", 1);
const Registration interleave16 = interleaving("interleave16", 16);

const Registration merge_sorted = shape(
    "merge_sorted", [](const auto& in) { return in.source(0) | flow::merge_sorted(in.source(1)) | hashed(); },
    [](const auto& in) {
      i64 hash = 0;
      auto other = in[1].begin();
      for (const i64 x : in[0]) {
        while (other != in[1].end() && *other < x) hash = hash_in(hash, *other++);
        hash = hash_in(hash, x);
      }
      return std::accumulate(other, in[1].end(), hash, hash_in);
    },
    true);

}  // namespace
}  // namespace bench
