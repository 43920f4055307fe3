#pragma once

#include <penstock/guard/guard.hpp>
#include <penstock/penstock.hpp>

#include <gmock/gmock.h>

#include <functional>
#include <stdexcept>
#include <vector>

#include "helpers.hpp"

namespace penstock::guard_helpers {

/// A resource that tasks write their numbers in.
using Journal = std::vector<int>;
using Task = std::function<int(Journal&)>;

inline Task note(int number) {
  return [number](Journal& journal) { return journal.emplace_back(number); };
}

inline Task fail_with(const char* message) {
  return [message](Journal&) -> int { throw std::runtime_error{message}; };
}

inline Future<std::vector<int>> collect(Engine& engine, const Source<int>& source) {
  return (source | sink::to_vector()).run(engine);
}

class GuardFixture : public testing::Test {
 protected:
  ~GuardFixture() override {
    release.open();
    rt.shutdown(std::chrono::seconds{10});
  }

  /// A task that says it has started, and notes `number` once `release` opens.
  Task held(int number) {
    return [this, number](Journal& journal) {
      started.open();
      release.wait();
      return journal.emplace_back(number);
    };
  }

  /// Keeps the guard busy until `release` opens. That task notes 0.
  Future<int> occupy() {
    auto future = guard.submit(held(0));
    started.wait();
    return future;
  }

  Source<int> task(Task f, const TaskOptions& options = {}) const {
    return guard.task(std::move(f), options);
  }

  /// The journal, once all that is queued has run.
  Journal journal() const {
    return guard.submit([](Journal& all) { return all; }, {.priority = priority::lowest}).get();
  }

  Gate started;
  Gate release;
  Runtime rt{{.threads = 2}};
  Guard<Journal> guard{rt, {}};
};

}  // namespace penstock::guard_helpers
