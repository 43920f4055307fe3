#pragma once

// The three questions that are asked of a log, and their answers.

#include "requests.hpp"

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <iomanip>
#include <map>
#include <ostream>
#include <unordered_map>
#include <vector>

/// Counts by a key that seldom changes from one request to the next.
template <class Key>
class Counts {
 public:
  void add(Key key) {
    if (last_ == nullptr || last_->first != key) last_ = &*counts_.try_emplace(key).first;
    ++last_->second;
  }
  [[nodiscard]] const std::map<Key, std::uint64_t>& all() const { return counts_; }

 private:
  std::map<Key, std::uint64_t> counts_;
  std::pair<const Key, std::uint64_t>* last_ = nullptr;
};

/// The queries of one playback never run at once, so they can share this with no lock.
class Report {
 public:
  /// Starts the queries. A request counts in the hour that it names, in whatever order it comes.
  void subscribe(penstock::Playback& playback) {
    const auto each_request = [&](auto count) {
      futures_.push_back((playback.get<Request>() | penstock::sink::for_each(count)).run(playback));
    };
    each_request([this](const Request& r) { hours_.add(std::chrono::floor<std::chrono::hours>(r.time)); });
    each_request([this](const Request& r) { statuses_.add(r.status); });
    each_request([this](const Request& r) {
      const auto known = paths_.find(r.path);
      ++(known != paths_.end() ? known->second : paths_[penstock::Bytes::copy_of(r.path)]);
    });
  }

  /// Throws if a query failed.
  void wait() const {
    std::exception_ptr failure;
    for (const auto& future : futures_) {
      if (auto error = future.error()) failure = std::move(error);  // one left unread would be logged
    }
    if (failure) std::rethrow_exception(failure);
  }

  [[nodiscard]] std::uint64_t total() const {
    std::uint64_t sum = 0;
    for (const auto& [status, count] : statuses_.all()) sum += count;
    return sum;
  }

  void print(std::ostream& out, std::size_t top) const {
    const auto row = [&](std::uint64_t count) -> std::ostream& {
      return out << std::setw(10) << count << "  ";
    };
    out << "Requests: " << total() << "\n\nRequests per hour (UTC)\n";
    for (const auto& [hour, count] : hours_.all()) {
      const std::time_t time = std::chrono::system_clock::to_time_t(hour);
      std::tm parts{};
      row(count) << std::put_time(gmtime_r(&time, &parts), "%F %R") << '\n';
    }
    out << "\nRequests by status\n";
    for (const auto& [status, count] : statuses_.all()) row(count) << status << '\n';
    out << "\nTop paths\n";
    for (const auto& [path, count] : top_paths(top)) row(count) << path << '\n';
    out << std::flush;
  }

 private:
  using PathCount = std::pair<std::string_view, std::uint64_t>;

  [[nodiscard]] std::vector<PathCount> top_paths(std::size_t top) const {
    std::vector<PathCount> best(std::min(top, paths_.size()));
    std::partial_sort_copy(paths_.begin(), paths_.end(), best.begin(), best.end(),
                           [](const PathCount& a, const PathCount& b) {
                             return a.second != b.second ? a.second > b.second : a.first < b.first;
                           });
    return best;
  }

  Counts<std::chrono::sys_time<std::chrono::hours>> hours_;
  Counts<int> statuses_;
  std::unordered_map<penstock::Bytes, std::uint64_t> paths_;
  std::vector<penstock::Future<void>> futures_;
};
