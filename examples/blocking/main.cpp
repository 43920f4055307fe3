// Five tasks that sleep at once on one thread, then a blocking call beside a stream that keeps time.
#include <penstock/penstock.hpp>

#include <CLI/CLI.hpp>
#include <iostream>
#include <set>
#include <thread>

using namespace penstock;
using std::chrono::milliseconds;

namespace {

auto milliseconds_in(Duration time) { return std::chrono::round<milliseconds>(time).count(); }

Future<std::thread::id> nap(Runtime& rt, Duration time) {
  co_await rt.sleep(time);
  co_return std::this_thread::get_id();
}

void sleep_together(Runtime& rt, Duration time) {
  std::cout << "Five tasks sleep for " << milliseconds_in(time) << " ms each.\n";
  const TimePoint began = rt.clock().now();
  std::vector<Future<std::thread::id>> naps;
  for (int i = 0; i < 5; ++i) naps.push_back(nap(rt, time));
  const auto woken_on = when_all(naps).get();
  std::cout << "  All awake after " << milliseconds_in(rt.clock().now() - began)
            << " ms. Threads: " << std::set(woken_on.begin(), woken_on.end()).size() << ".\n";
}

void block_beside_a_beat(Runtime& rt, Duration beat) {
  const Duration call_time = 5 * beat + beat / 2;
  std::cout << "\nA call blocks for " << milliseconds_in(call_time) << " ms, while a stream beats every "
            << milliseconds_in(beat) << " ms.\n";
  const TimePoint began = rt.clock().now();
  const auto elapsed = [&] { return milliseconds_in(rt.clock().now() - began); };
  {
    Scope scope{rt};  // stops the stream when the call is over
    scope.run(source::tick(beat) | sink::for_each([&](auto tick) {
                std::cout << "  Beat " << tick + 1 << " at " << elapsed() << " ms.\n";
              }));
    rt.spawn_blocking([call_time] { std::this_thread::sleep_for(call_time); }).get();
  }
  std::cout << "  The call returned at " << elapsed() << " ms.\n";
}

}  // namespace

int main(int argc, char** argv) {
  int beat = 100;
  CLI::App app{"Shows that neither sleeping tasks nor a blocking call hold up a runtime of one thread."};
  app.add_option("--beat", beat, "Milliseconds for each sleep and each beat")
      ->check(CLI::Range(1, 10'000))
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  Runtime rt{{.threads = 1}};
  sleep_together(rt, milliseconds{beat});
  block_beside_a_beat(rt, milliseconds{beat});
}
