#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/elements.hpp>

#include <iterator>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>

namespace penstock {

/// A stage's place in a range that it emits from. It moves the elements out of a container that is
/// not constant, and copies those that a view only refers to.
template <std::ranges::input_range Range>
class Cursor {
  using T = std::ranges::range_value_t<Range>;
  using Iterator = std::ranges::iterator_t<Range>;
  using End = std::ranges::sentinel_t<Range>;
  static constexpr bool moves =
      !Copyable<T> || (!std::ranges::view<std::remove_const_t<Range>> && !std::ranges::borrowed_range<Range>);

 public:
  Cursor() = default;
  Cursor(const Cursor& /*other*/) {}  // a copy has another range
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() = default;

  /// `range` must stay where it is until the cursor is closed or opened again.
  void open(Range& range) { place_.emplace(Place{{std::ranges::begin(range)}, std::ranges::end(range)}); }
  void close() { place_.reset(); }
  [[nodiscard]] bool is_open() const { return place_.has_value(); }
  [[nodiscard]] bool at_end() const { return !place_ || (!place_->taken && place_->at == place_->end); }

  /// Emits as `next.push_each` does.
  Ack emit(auto& next) {
    Place& place = *place_;
    if constexpr (std::ranges::forward_range<Range>) {
      return next.push_each(place.at, End{place.end});
    } else {
      // Here a step reads an element, so it waits until that one is wanted.
      while (next.wants()) {
        if (std::exchange(place.taken, false)) ++place.at;
        if (place.at == place.end) break;
        place.taken = true;
        if (next.push(T(*place.at)) == Ack::more && !next.context().keep_going()) return Ack::pause;
      }
      return next.ready();
    }
  }

 private:
  struct Reader {
    Iterator it;

    decltype(auto) operator*() {
      if constexpr (moves) {
        return std::ranges::iter_move(it);
      } else {
        return *it;
      }
    }
    void operator++() { ++it; }
    bool operator==(const End& end) const { return it == end; }
    friend auto operator-(const End& end, const Reader& from)
      requires std::sized_sentinel_for<End, Iterator>
    {
      return end - from.it;
    }
  };

  struct Place {
    Reader at;
    End end;
    bool taken = false;
  };

  std::optional<Place> place_;
};

}  // namespace penstock
