#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/stages/supervision.hpp>

#include <cstdint>
#include <iterator>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>

namespace penstock::detail {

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

  /// Emits as `next.push_each` does. What an element throws as it is read is put to supervision.
  PENSTOCK_INLINE Ack emit(auto& next) {
    if constexpr (!std::ranges::forward_range<Range>) {
      return emit_stepwise(next);
    } else {
      if constexpr (!noexcept(*std::declval<Iterator&>())) {
        if (next.context().supervised()) return emit_stepwise(next);
      }
      return next.push_each(place_->at, End{place_->end});
    }
  }

  /// The element that comes next. Legal while it is open.
  [[nodiscard]] Iterator position() const
    requires std::ranges::forward_range<Range>
  {
    return std::ranges::next(place_->at.it, place_->taken ? 1 : 0);
  }
  void skip(std::uint64_t count) {
    std::ranges::advance(place_->at.it, static_cast<std::iter_difference_t<Iterator>>(count), place_->end);
  }

 private:
  // A step may read an element, so it waits until that one is wanted.
  Ack emit_stepwise(auto& next) {
    Place& place = *place_;
    while (next.wants()) {
      if (std::exchange(place.taken, false)) ++place.at;
      if (place.at == place.end) break;
      place.taken = true;
      try {
        next.push(T(*place.at));
      } catch (...) {
        fail_unless_supervised(next);
      }
      if (next.wants() && !next.context().keep_going()) return Ack::pause;
    }
    return next.ready();
  }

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

}  // namespace penstock::detail
