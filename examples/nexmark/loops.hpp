// The queries as plain loops, which give the right answers. Those of q5, q7 and q11 are as one would write
// them for speed, and the benchmark times them.
#pragma once

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "events.hpp"

namespace nexmark::loop {

using Rows = std::vector<Row>;

inline Id window_end(Ms time) { return (time / length + 1) * length.count(); }

inline Rows q1(const std::vector<Bid>& bids) {
  Rows rows;
  for (const Bid& bid : bids) rows.push_back({bid.auction, bid.bidder, bid.price * 908 / 1000});
  return rows;
}

inline Rows q2(const std::vector<Bid>& bids) {
  Rows rows;
  for (const Bid& bid : bids) {
    if (bid.auction % 123 == 0) rows.push_back({bid.auction, bid.price});
  }
  return rows;
}

inline Rows q3(const std::vector<Event>& events) {
  std::set<Id> locals;
  for (const Person& person : only<Person>(events)) {
    if (is_local(person)) locals.insert(person.id);
  }
  Rows rows;
  for (const Auction& auction : only<Auction>(events)) {
    if (auction.category == 10 && locals.contains(auction.seller))
      rows.push_back({auction.seller, auction.id});
  }
  return rows;
}

/// Each auction that has a winning bid, with its price.
inline std::vector<std::pair<Auction, Id>> sales(const std::vector<Event>& events) {
  std::unordered_map<Id, std::pair<Auction, Id>> all;
  for (const Auction& auction : only<Auction>(events)) all[auction.id] = {auction, 0};
  for (const Bid& bid : only<Bid>(events)) {
    const auto found = all.find(bid.auction);
    if (found == all.end()) continue;
    auto& [auction, best] = found->second;
    const bool is_open = auction.time <= bid.time && bid.time < auction.expires;
    if (is_open && bid.price >= auction.reserve) best = std::max(best, bid.price);
  }
  std::vector<std::pair<Auction, Id>> sold;
  for (const auto& [id, sale] : all) {
    if (sale.second > 0) sold.push_back(sale);
  }
  return sold;
}

inline Rows q4(const std::vector<Event>& events) {
  std::map<std::pair<Id, Id>, std::pair<Id, Id>> totals;
  for (const auto& [auction, price] : sales(events)) {
    auto& [sum, count] = totals[{window_end(auction.expires), auction.category}];
    sum += price;
    ++count;
  }
  Rows rows;
  for (const auto& [window, total] : totals)
    rows.push_back({window.first, window.second, total.first / total.second});
  return rows;
}

inline Rows q5(const std::vector<Bid>& bids) {
  Rows rows;
  std::map<Id, std::unordered_map<Id, Id>> panes;
  Id last_pane = bids.empty() ? 0 : (bids[0].time - disorder) / step;  // of the next window
  const auto end_window = [&] {
    std::unordered_map<Id, Id> totals;
    for (const auto& [pane, counts] : panes) {
      if (pane > last_pane) break;
      for (const auto& [auction, count] : counts) totals[auction] += count;
    }
    Row best{(last_pane + 1) * step.count()};
    for (const auto& [auction, count] : totals) {
      if (count > best.c || (count == best.c && auction < best.b)) best = {best.a, auction, count};
    }
    if (best.c > 0) rows.push_back(best);
    panes.erase(++last_pane - length / step);
  };
  Ms latest{};
  for (const Bid& bid : bids) {
    ++panes[bid.time / step][bid.auction];
    latest = std::max(latest, bid.time);
    while ((last_pane + 1) * step <= latest - disorder) end_window();
  }
  while (!panes.empty()) end_window();
  return rows;
}

inline Rows q7(const std::vector<Bid>& bids) {
  std::map<Id, Id> highest;
  for (const Bid& bid : bids) {
    Id& price = highest[window_end(bid.time)];
    price = std::max(price, bid.price);
  }
  Rows rows;
  for (const auto& [end, price] : highest) rows.push_back({end, price});
  return rows;
}

inline Rows q8(const std::vector<Event>& events) {
  std::set<Row> sellers;
  for (const Auction& auction : only<Auction>(events))
    sellers.insert({window_end(auction.time), auction.seller});
  Rows rows;
  for (const Person& person : only<Person>(events)) {
    if (const Row row{window_end(person.time), person.id}; sellers.contains(row)) rows.push_back(row);
  }
  return rows;
}

inline Rows q9(const std::vector<Event>& events) {
  Rows rows;
  for (const auto& [auction, price] : sales(events)) rows.push_back({auction.id, price, auction.category});
  return rows;
}

/// Sessions merge as bids come, and those that have ended are swept out once a second.
inline Rows q11(const std::vector<Bid>& bids) {
  Rows rows;
  std::unordered_map<Id, Rows> open;
  const auto sweep = [&](Id watermark) {
    for (auto bidder = open.begin(); bidder != open.end();) {
      std::erase_if(bidder->second, [&](const Row& session) {
        if (session.c <= watermark) rows.push_back(session);
        return session.c <= watermark;
      });
      bidder = bidder->second.empty() ? open.erase(bidder) : std::next(bidder);
    }
  };
  Ms swept{};
  for (const Bid& bid : bids) {
    Row own{bid.bidder, bid.time.count(), (bid.time + gap).count(), 1};
    Rows& sessions = open[bid.bidder];
    std::erase_if(sessions, [&](const Row& other) {
      if (other.b >= own.c || own.b >= other.c) return false;
      own = {own.a, std::min(own.b, other.b), std::max(own.c, other.c), own.d + other.d};
      return true;
    });
    sessions.push_back(own);
    if (bid.time >= swept + Ms{1000}) {
      swept = bid.time;
      sweep((swept - disorder).count());
    }
  }
  sweep(std::numeric_limits<Id>::max());
  return rows;
}

}  // namespace nexmark::loop
