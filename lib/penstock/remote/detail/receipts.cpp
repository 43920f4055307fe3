#include <penstock/remote/detail/receipts.hpp>

#include <penstock/core/log.hpp>
#include <penstock/remote/errors.hpp>

#include <algorithm>

namespace penstock::remote::detail {

void Receipts::Held::settle() noexcept {
  if (mark) is_safe ? mark->pass() : mark->drop(loss);
  try {
    if (acknowledge && is_safe) acknowledge();
  } catch (...) {
    penstock::detail::log_exception("a source could not acknowledge what its client has saved: ");
  }
}

bool Receipts::watch() {
  if (is_over_ || std::exchange(watches_, true)) return false;
  return watch_is_due_ = true;
}

void Receipts::hold(Held held) {
  held.is_safe = held.count <= safe_;
  held.loss = loss_;
  held.is_safe || is_over_ ? decided_.push_back(std::move(held)) : held_.push(std::move(held));
}

void Receipts::receive(const Safe& safe, const std::string& peer) {
  if (is_over_) return;
  safe_ = std::max(safe_, safe.count);
  while (!held_.empty() && held_.front().count <= safe_) hold(held_.pop());
  if (!safe.is_last) return;
  give_up(safe.loss.empty()
              ? nullptr
              : std::make_exception_ptr(RemoteError{peer, safe.loss.substr(0, longest_message)}));
}

void Receipts::give_up(const std::exception_ptr& cause) {
  if (std::exchange(is_over_, true)) return;
  if (insists_) loss_ = cause;
  while (!held_.empty()) hold(held_.pop());
}

void Receipts::give(const Safe& safe) {
  if (owes_) due_ = safe;
}

bool Receipts::end_unless_promised() {
  if (!owes_ || is_promised_) return false;
  give({.is_last = true});  // none that needs one has been read
  return true;
}

void Receipts::collect(StreamId id, std::vector<Parcel>& frames) {
  if (std::exchange(watch_is_due_, false)) frames.push_back({encode_frame({id, Watch{}})});
  if (!due_) return;
  if (due_->is_last) owes_ = false;
  frames.push_back({encode_frame({id, *std::exchange(due_, std::nullopt)})});
}

}  // namespace penstock::remote::detail
