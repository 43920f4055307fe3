#pragma once

#include <penstock/core/bytes.hpp>
#include <penstock/core/clock.hpp>

#include <chrono>
#include <cstdint>
#include <string_view>

namespace penstock::format {

/// One line of an access log. The views are of `line`, so they are valid while any copy of the entry
/// is. They are as written: with the server's escapes, and `-` for an absent value. What the log's layout
/// lacks is empty or zero.
struct ApacheEntry {
  Bytes line;
  std::chrono::sys_time<Duration> time;  ///< in UTC
  int status = 0;
  std::uint64_t size = 0;  ///< 0 for `-`
  std::string_view client, identity, user;
  std::string_view request;
  std::string_view method, target, protocol;  ///< the words of `request`; empty if it has only one
  std::string_view referrer, agent;
  std::string_view host;       ///< the virtual host, with its port if that is in the same field
  std::string_view forwarded;  ///< the list that proxies made, such as `203.0.113.7, 10.0.0.1`
};

}  // namespace penstock::format
