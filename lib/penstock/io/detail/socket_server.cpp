#include <penstock/io/detail/socket_server.hpp>

#include <penstock/core/log.hpp>
#include <penstock/core/scheduler/run.hpp>

namespace penstock::detail {

void Server::admit(std::shared_ptr<StreamSocket> client) {
  client->owe_reply();
  waiting_ = std::move(client);
}

bool Server::advance(Context& context) {
  if (context.chain().run->draining()) drain_all();
  if (waiting_ && (count() < limit_ || make_room(context))) serve(std::move(waiting_), context);
  return !waiting_;
}

void Server::serve(std::shared_ptr<StreamSocket> client, const Context& context) {
  const SocketConnection<NotUsed> streams{client, {}};
  const auto run = (streams.source(where_) | handler_ | streams.sink(where_)).run(context.engine());
  const std::uint64_t number = ++served_;
  {
    const std::lock_guard lock{places_->mutex};
    places_->taken.emplace(number, Place{client, run});
  }
  run.on_ready([places = places_, number, peer = client->peer(), waker = context.waker(),
                lease = context.lease()](const Future<std::uint64_t>& ended) {
    const std::exception_ptr error = ended.error();
    if (error && !holds<Cancelled>(error) && !holds<Aborted>(error)) {
      log_message("the connection from " + peer + " failed: " + describe(error));
    }
    const std::lock_guard lock{places->mutex};
    places->taken.erase(number);
    waker.wake();
  });
}

/// The server looks for a client that has gone, since its handler may be too stuck to end by itself.
bool Server::make_room(Context& context) {
  while (context.reached(next_look_)) {
    if (const std::optional<Place> place = take_overstayed(context)) {
      log_message(place->client->peer() +
                  " has gone, so its handler is cancelled to make room for another client");
      place->client->abandon();
      place->run.cancel();
      return true;
    }
    next_look_ = later(context.now(), std::chrono::milliseconds{250});
  }
  return false;
}

std::optional<Server::Place> Server::take_overstayed(const Context& context) {
  const std::lock_guard lock{places_->mutex};
  for (const auto& [number, place] : places_->taken) {
    if (place.client->overstays(context)) return std::move(places_->taken.extract(number).mapped());
  }
  return std::nullopt;
}

/// A service stops one run at a time, and does not know of the clients' runs.
void Server::drain_all() {
  waiting_.reset();
  if (std::exchange(is_drained_, true)) return;
  std::unique_lock lock{places_->mutex};
  const auto taken = places_->taken;
  lock.unlock();
  for (const auto& [number, place] : taken) {
    if (const auto run = std::dynamic_pointer_cast<Run>(place.run.outcome()->producer.lock())) run->drain();
  }
}

void Server::cancel_all() {
  std::unique_lock lock{places_->mutex};
  const auto taken = std::exchange(places_->taken, {});
  lock.unlock();
  for (const auto& [number, place] : taken) place.run.cancel();
}

std::size_t Server::count() const {
  const std::lock_guard lock{places_->mutex};
  return places_->taken.size();
}

}  // namespace penstock::detail
