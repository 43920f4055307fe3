#include <penstock/core/scheduler/waiting.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/scheduler/island.hpp>

#include <string>
#include <utility>

namespace penstock::detail {
namespace {
thread_local Pump* newest_pump = nullptr;
thread_local int on_scheduler = 0;
}  // namespace

OnScheduler::OnScheduler() { ++on_scheduler; }
OnScheduler::~OnScheduler() { --on_scheduler; }

bool in_a_stage() { return Island::current() != nullptr || on_scheduler > 0; }

void refuse_to_wait_in_a_stage(const char* what) {
  if (!in_a_stage()) return;
  throw Error{std::string{"cannot wait for "} + what +
              " inside a stage: it could hang the scheduler (use then(), co_await or flow::map_async)"};
}

Pump::Pump() : outer_(std::exchange(newest_pump, this)) {}

Pump::~Pump() {
  Pump** link = &newest_pump;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
}

Pump* Pump::current() { return in_a_stage() ? nullptr : newest_pump; }

}  // namespace penstock::detail
