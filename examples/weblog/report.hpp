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
  void persist(penstock::Archive& archive) { archive(counts_); }

 private:
  std::map<Key, std::uint64_t> counts_;
  std::pair<const Key, std::uint64_t>* last_ = nullptr;
};

class PathCounts {
 public:
  void add(const penstock::Bytes& path) {
    const auto known = counts_.find(path);
    ++(known != counts_.end() ? known->second : counts_[penstock::Bytes::copy_of(path)]);
  }
  [[nodiscard]] const std::unordered_map<penstock::Bytes, std::uint64_t>& all() const { return counts_; }
  void persist(penstock::Archive& archive) { archive(counts_); }

 private:
  std::unordered_map<penstock::Bytes, std::uint64_t> counts_;
};

/// A sink that adds the key of each request to some counts, and has those saved in checkpoints.
template <class Totals, class KeyOf>
struct CountBy : penstock::Stage<Request, void> {
  Totals* totals;
  KeyOf key_of;

  penstock::Ack push(const Request& request, auto& /*next*/) {
    totals->add(key_of(request));
    return penstock::Ack::more;
  }
  void persist(penstock::Archive& archive) { totals->persist(archive); }
};

/// The queries of one playback never run at once, so they can share this with no lock.
class Report {
 public:
  /// Starts the queries. A request counts in the hour that it names, in whatever order it comes.
  void subscribe(penstock::Playback& playback) {
    const auto count = [&]<class Totals, class KeyOf>(Totals& totals, KeyOf key_of) {
      const auto counting = penstock::sink::stage(CountBy<Totals, KeyOf>{{}, &totals, key_of});
      futures_.push_back((playback.get<Request>() | counting).run(playback));
    };
    count(hours_, [](const Request& r) { return std::chrono::floor<std::chrono::hours>(r.time); });
    count(statuses_, [](const Request& r) { return r.status; });
    count(paths_, [](const Request& r) -> const penstock::Bytes& { return r.path; });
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
    std::vector<PathCount> best(std::min(top, paths_.all().size()));
    std::partial_sort_copy(paths_.all().begin(), paths_.all().end(), best.begin(), best.end(),
                           [](const PathCount& a, const PathCount& b) {
                             return a.second != b.second ? a.second > b.second : a.first < b.first;
                           });
    return best;
  }

  Counts<std::chrono::sys_time<std::chrono::hours>> hours_;
  Counts<int> statuses_;
  PathCounts paths_;
  std::vector<penstock::Future<void>> futures_;
};
