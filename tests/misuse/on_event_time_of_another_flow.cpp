#include <penstock/hot/on_event_time.hpp>
#include <penstock/penstock.hpp>

using namespace penstock;

// error: on_event_time takes one window_by_time or join_by_key
void misuse(Runtime& rt) {
  const auto time_of = [](int x) { return std::chrono::seconds{x}; };
  (source::iota(1, 4) | flow::on_event_time(time_of, flow::debounce(time_of(1))) | sink::ignore())
      .run(rt)
      .get();
}
