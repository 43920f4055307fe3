#include <penstock/core/future/callback.hpp>

#include <penstock/core/log.hpp>

namespace penstock::detail {
namespace {

void call_until_empty(IntrusiveList<Callback>& callbacks) noexcept {
  while (!callbacks.empty()) {
    const Callback::Owned callback{&callbacks.pop()};
    try {
      callback->call();
    } catch (...) {
      log_exception("a future's callback threw: ");
    }
  }
}

}  // namespace

void Trampoline::call_all(IntrusiveList<Callback>& callbacks) noexcept {
  if (is_deep()) return put_off_.take_all(callbacks);
  const Trampoline inside;
  call_until_empty(callbacks);
}

void Trampoline::catch_up() noexcept { call_until_empty(put_off_); }

}  // namespace penstock::detail
