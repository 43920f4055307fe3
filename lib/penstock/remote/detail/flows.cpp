#include <penstock/remote/detail/flows.hpp>

#include <penstock/remote/errors.hpp>

namespace penstock::remote::detail {

void Inflow::start(std::shared_ptr<Channel> channel, const Context& context) {
  channel_ = std::move(channel);
  half_window_ = (channel_->window().elements + 1) / 2;
  channel_->on_arrival(context.waker());
}

void Inflow::stop(const std::exception_ptr& cause) {
  if (!channel_) return;
  channel_->on_arrival({});
  channel_->stop_receiving(cause);
}

void Inflow::ask() {
  if (!std::exchange(asked_, true)) channel_->grant({channel_->window().elements, channel_->window().bytes});
}

bool Inflow::take_batch() {
  if (ended_) return false;
  Channel::Arrival arrival = channel_->take();
  if (channel_->cut()) {
    const std::exception_ptr cause = channel_->cause();
    arrival = {
        .ended = true,
        .failure =
            cause ? cause : std::make_exception_ptr(Cancelled{channel_->peer() + " cancelled the stream"})};
  }
  ended_ = arrival.ended;
  failure_ = arrival.failure;
  left_ = arrival.batch.count;
  batch_bytes_ = static_cast<std::uint32_t>(arrival.batch.elements.size());
  reader_ = Reader{std::move(arrival.batch.elements)};
  return left_ > 0;
}

void Inflow::give_back() {
  if (left_ == 0) {
    reader_.expect_end();
    read_.bytes += batch_bytes_;
  }
  if (read_.elements >= half_window_ || read_.bytes >= channel_->window().bytes / 2) {
    channel_->grant(std::exchange(read_, {}));
  }
}

void Inflow::throw_undecodable() const {
  throw Malformed{"cannot decode an element from " + channel_->peer() + ": " +
                  describe(std::current_exception())};
}

void Outflow::finish(const std::exception_ptr& failure, const Context& context) const {
  const bool cut_short = !failure && context.chain().run->cut_short();
  channel_->finish(cut_short
                       ? std::make_exception_ptr(Aborted{"the runtime shut down before the source had ended"})
                       : failure);
}

}  // namespace penstock::remote::detail
