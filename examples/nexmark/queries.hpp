// The queries. Each can be split by a key. Three have a second step, over the results of all keys.
#pragma once

#include <penstock/flow/collect.hpp>
#include <penstock/flow/filter.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/hot/join_within.hpp>
#include <penstock/hot/stateful_by_key.hpp>
#include <penstock/hot/window_by_time.hpp>

#include <optional>

#include "events.hpp"

namespace nexmark {

using namespace penstock;

inline Id ms(TimePoint time) { return time.time_since_epoch() / Ms{1}; }

inline constexpr auto person_of = [](const Event& event) {
  if (const auto* bid = std::get_if<Bid>(&event)) return bid->bidder;
  if (const auto* auction = std::get_if<Auction>(&event)) return auction->seller;
  return std::get<Person>(event).id;
};

inline constexpr auto auction_of = [](const Event& event) {
  if (const auto* bid = std::get_if<Bid>(&event)) return bid->auction;
  return std::get<Auction>(event).id;
};

// Which events a query reads. The others are best dropped before they are sorted or sent anywhere.
inline constexpr auto is_bid = [](const Event& event) { return std::holds_alternative<Bid>(event); };
inline constexpr auto is_no_bid = [](const Event& event) { return !is_bid(event); };
inline constexpr auto is_no_person = [](const Event& event) {
  return !std::holds_alternative<Person>(event);
};

/// Each bid in euros: auction, bidder, price.
inline auto q1() {
  return flow::map([](const Bid& bid) { return Row{bid.auction, bid.bidder, bid.price * 908 / 1000}; });
}

/// The bids on some auctions: auction, price.
inline auto q2() {
  return flow::filter([](const Bid& bid) { return bid.auction % 123 == 0; }) | flow::map([](const Bid& bid) {
           return Row{bid.auction, bid.price};
         });
}

/// Who in three states sells in category 10: person, auction. People sell within a minute of joining.
inline auto q3() {
  const auto of_interest = [](Event event) -> std::optional<std::variant<Person, Auction>> {
    if (auto* person = std::get_if<Person>(&event); person && is_local(*person)) return std::move(*person);
    if (auto* auction = std::get_if<Auction>(&event); auction && auction->category == 10) return *auction;
    return std::nullopt;
  };
  return flow::collect(of_interest) |
         flow::join_within(either(&Person::id, &Auction::seller),
                           {.before = Ms{60'000}, .after = Ms{60'000}}) |
         flow::map([](const std::pair<Person, Auction>& both) {
           return Row{both.first.id, both.second.id};
         });
}

/// After q9, the mean price in each category: window end, category, price.
inline auto q4_mean() {
  return flow::window_by_time(Windows::tumbling(length), &Row::c, agg::mean(&Row::b)) |
         flow::map([](const auto& mean) {
           return Row{ms(mean.end), mean.key, static_cast<Id>(mean.value)};
         });
}

/// The bids on each auction in sliding windows: window end, auction, count.
inline auto q5() {
  return flow::window_by_time(Windows::sliding(length, step), &Bid::auction, agg::count()) |
         flow::map([](const auto& bids) {
           return Row{ms(bids.end), bids.key, static_cast<Id>(bids.value)};
         });
}

/// After q5 or q7, the best row of each window. Its rows all come at its end, and so fall in one step.
inline auto best_by(Id Row::*number) {
  return flow::window_by_time(Windows::tumbling(step), agg::top(1, number)) |
         flow::map([](const Window<std::vector<Row>>& best) { return best.value[0]; });
}

/// The highest bid: window end, price.
inline auto q7() {
  return flow::window_by_time(Windows::tumbling(length), agg::max(&Bid::price)) |
         flow::map([](const Window<Id>& highest) {
           return Row{ms(highest.end), highest.value};
         });
}

/// Who has joined and opened an auction in the same window: window end, person.
inline auto q8() {
  const auto joins = [](const Event& event) { return std::holds_alternative<Person>(event); };
  return flow::window_by_time(Windows::tumbling(length), person_of,
                              agg::all(agg::min(joins), agg::max(joins))) |
         flow::filter([](const auto& seen) {
           return seen.value == std::tuple{false, true};
         }) |
         flow::map([](const auto& seen) {
           return Row{ms(seen.end), seen.key};
         });
}

struct Lot {
  Auction auction;
  Id best;
};

/// The winning bid of each auction, as it expires: auction, price, category.
inline auto q9() {
  const auto on_event = [](Lot& lot, const Event& event, KeyContext<Id, Row>& key) {
    if (const auto* auction = std::get_if<Auction>(&event)) {
      lot.auction = *auction;
      key.set_timer(TimePoint{auction->expires});
    } else if (!key.timer()) {
      key.forget();  // no such auction is open
    } else if (const Id price = std::get<Bid>(event).price; price >= lot.auction.reserve) {
      lot.best = std::max(lot.best, price);
    }
  };
  const auto on_expiry = [](const Lot& lot, KeyContext<Id, Row>& key) {
    if (lot.best > 0) key.emit({key.key(), lot.best, lot.auction.category});
    key.forget();
  };
  return flow::stateful_by_key<Row>(auction_of, Lot{}, on_event, on_expiry);
}

/// The sessions of each bidder: bidder, start, end, count.
inline auto q11() {
  return flow::window_by_time(Windows::session(gap), &Bid::bidder, agg::count()) |
         flow::map([](const auto& session) {
           return Row{session.key, ms(session.start), ms(session.end), static_cast<Id>(session.value)};
         });
}

}  // namespace nexmark
