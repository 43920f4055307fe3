#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <map>
#include <mutex>
#include <penstock/penstock.hpp>
#include <thread>

/// Prints where each step runs. Actors and threads are numbered from 1, as they first appear in a run.
class Trace {
 public:
  /// Prints one step, and returns its `value`.
  int step(const char* name, int value) {
    const std::scoped_lock lock{mutex_};
    std::printf("  %-6s %5d   actor %zu   thread %zu\n", name, value,
                number(actors_, penstock::current_actor()), number(threads_, std::this_thread::get_id()));
    return value;
  }

  /// Prints how many actors and threads a run used, and forgets them.
  void summarize() {
    const std::scoped_lock lock{mutex_};
    std::printf("Actors: %zu. Threads: %zu.\n", actors_.size(), threads_.size());
    actors_.clear();
    threads_.clear();
  }

 private:
  template <class Id>
  static std::size_t number(std::map<Id, std::size_t>& seen, Id id) {
    return seen.try_emplace(id, seen.size() + 1).first->second;
  }

  std::mutex mutex_;
  std::map<std::uint64_t, std::size_t> actors_;
  std::map<std::thread::id, std::size_t> threads_;
};
