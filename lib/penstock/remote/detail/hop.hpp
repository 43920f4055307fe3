#pragma once

// A client's side of a remote stage, and its part in a direct link, which routes.hpp explains.

#include <penstock/remote/detail/stream.hpp>

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace penstock::remote::detail {

class Snapshots;

/// The direct links that could not be made of late. They are not tried again for a while, since each try
/// may hold a stream up until the deadline for connecting. Any thread may use it.
class Detours {
 public:
  /// Logs it, unless it is known.
  void add(const std::string& from, const std::string& to, const std::string& cause);
  [[nodiscard]] bool has(const std::string& from, const std::string& to);

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::chrono::steady_clock::time_point> expiries_;
};

/// What a remote stage runs, and where.
struct Target {
  std::shared_ptr<Outbox> outbox;
  std::shared_ptr<Detours> detours;
  std::string address;
  Open request;
};

/// One run of a remote stage. Two in a row are in one chain, so they need no lock.
class Hop {
 public:
  /// `next` is that of the stage straight after it, if that is remote too.
  Hop(std::shared_ptr<const Target> target, std::shared_ptr<Hop> next);

  std::shared_ptr<Stream> open(Snapshots& snapshots);
  /// For each time that the stage is polled.
  void pass_ticket_on();
  /// For each element that the stage is given.
  void note_element() {
    if (linked_from_) [[unlikely]] {
      note_detour();
    }
  }

 private:
  void note_detour();

  std::shared_ptr<const Target> target_;
  std::shared_ptr<const Target> linked_from_;  // while its input is taken to come by a direct link
  std::shared_ptr<Hop> awaiting_ticket_;
  std::shared_ptr<Stream> stream_;
};

}  // namespace penstock::remote::detail
