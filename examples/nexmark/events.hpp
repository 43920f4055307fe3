// The events of Nexmark, an auction site: people join, open auctions, and bid.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace nexmark {

using Ms = std::chrono::milliseconds;
using Id = std::int64_t;

struct Person {
  Ms time;
  Id id;
  std::string name;
  std::string state;
};

struct Auction {
  Ms time;
  Id id;
  Id seller;
  Id category;
  Id reserve;
  Ms expires;
};

struct Bid {
  Ms time;
  Id auction;
  Id bidder;
  Id price;
};

using Event = std::variant<Person, Auction, Bid>;

/// One answer to a query. Each query says what its numbers are.
struct Row {
  Id a = 0;
  Id b = 0;
  Id c = 0;
  Id d = 0;

  friend auto operator<=>(const Row&, const Row&) = default;
};

inline constexpr Ms disorder{50};
inline constexpr Ms length{10'000};  // of a window
inline constexpr Ms step{2'000};
inline constexpr Ms gap{10'000};  // that ends a session

inline constexpr auto time_of = [](const Event& event) {
  return std::visit([](const auto& held) { return held.time; }, event);
};

inline bool is_local(const Person& person) {
  return person.state == "OR" || person.state == "ID" || person.state == "CA";
}

/// SplitMix64.
inline std::uint64_t scramble(std::uint64_t x) {
  x += 0x9E3779B97F4A7C15;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

/// There are 10,000 events a second, out of order by up to 50 ms. Of each 50, one is a person, three are
/// auctions, and the rest are bids. Half of the bids are on a hot auction, and most are by a hot bidder.
inline Event event_at(Id index) {
  constexpr Ms first_time{1'700'000'000'000};
  constexpr std::array states{"OR", "ID", "CA", "WA", "AZ", "WY"};
  const auto below = [](Id bound, std::uint64_t random) { return static_cast<Id>(random % bound); };
  const auto recent = [&](Id last, Id among, std::uint64_t random) {
    return std::max<Id>(0, last - below(among, random));
  };

  const std::uint64_t r = scramble(index);
  const std::uint64_t s = scramble(r);
  const Ms time = first_time + Ms{index / 10 + below(50, r)};
  const Id person = index / 50;
  const Id slot = index % 50;
  if (slot == 0) return Person{time, person, std::to_string(person), states[s % states.size()]};
  if (slot < 4) {
    return Auction{.time = time,
                   .id = person * 3 + slot - 1,
                   .seller = recent(person + 5, 1000, s),
                   .category = 10 + below(5, s >> 20),
                   .reserve = below(5000, s >> 30),
                   .expires = time + Ms{100 + below(2000, s >> 45)}};
  }
  const Id auction = person * 3 + 2;
  return Bid{.time = time,
             .auction = (r >> 20 & 1) != 0 ? auction / 100 * 100 : recent(auction, 1000, s),
             .bidder = (r >> 21 & 3) != 0 ? person / 100 * 100 + 1 : recent(person, 5000, s >> 20),
             .price = 1 + below(10'000, s >> 40)};
}

inline std::vector<Event> generate(Id count) {
  std::vector<Event> events;
  events.reserve(count);
  for (Id index = 0; index < count; ++index) events.push_back(event_at(index));
  return events;
}

template <class T>
std::vector<T> only(const std::vector<Event>& events) {
  std::vector<T> some;
  for (const Event& event : events) {
    if (const T* held = std::get_if<T>(&event)) some.push_back(*held);
  }
  return some;
}

}  // namespace nexmark
