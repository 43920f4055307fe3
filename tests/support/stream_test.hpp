#pragma once

#include <penstock/core/log.hpp>
#include <penstock/flow/boundary.hpp>
#include <penstock/flow/distinct_until_changed.hpp>
#include <penstock/flow/do_on_error.hpp>
#include <penstock/flow/filter.hpp>
#include <penstock/flow/fold.hpp>
#include <penstock/flow/kill_switch.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/flow/map_concat.hpp>
#include <penstock/flow/scan.hpp>
#include <penstock/flow/take.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/first.hpp>
#include <penstock/sink/fold.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/sink/to_vector.hpp>
#include <penstock/source/from.hpp>
#include <penstock/source/iota.hpp>
#include <penstock/source/resubscribe.hpp>
#include <penstock/source/single.hpp>
#include <penstock/source/tick.hpp>
#include <penstock/testkit/sink_probe.hpp>
#include <penstock/testkit/source_probe.hpp>
#include <penstock/testkit/virtual_runtime.hpp>

#include <gtest/gtest.h>

#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

namespace penstock {

using namespace std::chrono_literals;
using testkit::eventually;
using testkit::SinkProbe;
using testkit::SourceProbe;
using Ints = std::vector<int>;

/// The failure that tests raise.
struct Boom : std::runtime_error {
  explicit Boom(const std::string& message = "boom") : std::runtime_error(message) {}
};

inline Source<int> ints(Ints values) { return source::from(std::move(values)); }
inline Source<int> range(int first, int last) { return source::iota(first, last); }
inline Source<int> failing() { return source::failed<int>(Boom{}); }
/// Passes elements on, but throws `Boom` on this one.
inline Flow<int, int> throw_on(int bad) {
  return flow::map([bad](int x) { return x == bad ? throw Boom{} : x; });
}

/// Collects the log while it exists.
class CapturedLog {
 public:
  CapturedLog()
      : outer_(set_log_handler([this](std::string_view message) {
          const std::lock_guard lock{mutex_};
          text_.append(message).append("\n");
        })) {}
  ~CapturedLog() { set_log_handler(outer_); }

  std::string text() {
    const std::lock_guard lock{mutex_};
    return text_;
  }

 private:
  std::mutex mutex_;
  std::string text_;
  LogHandler outer_;
};

/// Streams on virtual time, on the test's own thread.
class StreamTest : public testing::Test {
 protected:
  template <AnySource Src>
  SinkProbe<ElementOf<Src>> probe(const Src& source) {
    return testkit::probe(rt, source);
  }

  /// All elements. The clock moves as far as that takes.
  template <AnySource Src>
  std::vector<ElementOf<Src>> collect(const Src& source) {
    using T = ElementOf<Src>;
    return source.to(Sink<T, Future<std::vector<T>>>{sink::to_vector()}, keep::right).run(rt).get();
  }

  testkit::VirtualRuntime rt;
  testkit::VirtualClock& clock = rt.clock();
};

}  // namespace penstock
