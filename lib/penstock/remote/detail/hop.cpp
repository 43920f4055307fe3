#include <penstock/remote/detail/hop.hpp>

#include <penstock/core/log.hpp>
#include <penstock/remote/detail/saves.hpp>

namespace penstock::remote::detail {

void Detours::add(const std::string& from, const std::string& to, const std::string& cause) {
  const auto expiry = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  std::unique_lock lock{mutex_};
  if (!expiries_.try_emplace({from, to}, expiry).second) return;
  lock.unlock();
  penstock::detail::log_message("elements from " + from + " pass through this node, as " + to +
                                " could not call it for them: " + cause);
}

bool Detours::has(const std::string& from, const std::string& to) {
  const auto now = std::chrono::steady_clock::now();
  const std::lock_guard lock{mutex_};
  std::erase_if(expiries_, [now](const auto& entry) { return entry.second <= now; });
  return expiries_.contains({from, to});
}

Hop::Hop(std::shared_ptr<const Target> target, std::shared_ptr<Hop> next) : target_(std::move(target)) {
  if (!next || next->target_->detours->has(target_->address, next->target_->address)) return;
  next->linked_from_ = target_;
  awaiting_ticket_ = std::move(next);
}

std::shared_ptr<Stream> Hop::open(Snapshots& snapshots) {
  if (snapshots.had_ended()) return stream_ = Stream::completed(target_->outbox, target_->address);
  const Bytes restoration = snapshots.take_restoration();
  Open request = target_->request;
  request.gives_ticket = awaiting_ticket_ != nullptr;
  request.takes_ticket = linked_from_ != nullptr;
  request.is_saved = snapshots.are_taken();
  request.restores = !restoration.empty();
  stream_ = Stream::open(target_->outbox, target_->address, std::move(request));
  if (!restoration.empty()) stream_->send_state({restoration});
  return stream_;
}

void Hop::pass_ticket_on() {
  if (!awaiting_ticket_) return;
  if (std::optional<Ticket> ticket = stream_->take_ticket()) {
    std::exchange(awaiting_ticket_, nullptr)
        ->stream_->send(Ticket{std::move(ticket->code), target_->address});
  }
}

void Hop::note_detour() {
  target_->detours->add(std::exchange(linked_from_, nullptr)->address, target_->address, stream_->detour());
}

}  // namespace penstock::remote::detail
