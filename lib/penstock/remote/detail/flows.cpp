#include <penstock/remote/detail/flows.hpp>

#include <penstock/remote/errors.hpp>

namespace penstock::remote::detail {

void Inflow::start(std::shared_ptr<Stream> stream, const Context& context,
                   std::optional<Translation> adapter) {
  stream_ = std::move(stream);
  adapter_ = std::move(adapter);
  half_window_ = (stream_->window().elements + 1) / 2;
  context_ = &context;
  stream_->on_cut(context.passive_waker());
  if (take_batch() || ended_) context.wake();
}

void Inflow::stop(const std::exception_ptr& cause) {
  if (!stream_) return;
  stream_->on_cut({});
  stream_->stop_receiving(cause);
}

void Inflow::ask() {
  if (!std::exchange(asked_, true)) stream_->grant({stream_->window().elements, stream_->window().bytes});
}

bool Inflow::take_batch() {
  if (ended_) return false;
  Stream::Arrival arrival = stream_->take(*context_);
  if (stream_->cut()) {
    const std::exception_ptr cause = stream_->cause();
    arrival = {
        .ended = true,
        .failure =
            cause ? cause : std::make_exception_ptr(Cancelled{stream_->peer() + " cancelled the stream"})};
  }
  ended_ = arrival.ended;
  failure_ = arrival.failure;
  left_ = arrival.batch.count;
  batch_bytes_ = static_cast<std::uint32_t>(arrival.batch.elements.size());
  reader_ = Reader{std::move(arrival.batch.elements)};
  return left_ > 0;
}

Reader& Inflow::adapt_next() {
  std::string element;
  adapter_->apply(reader_, element);
  return adapted_ = Reader{Bytes{std::move(element)}};
}

void Inflow::give_back() {
  if (left_ == 0) {
    reader_.expect_end();
    read_.bytes += batch_bytes_;
  }
  if (read_.elements >= half_window_ || read_.bytes >= stream_->window().bytes / 2) {
    stream_->grant(std::exchange(read_, {}));
  }
}

void Inflow::throw_undecodable() const {
  throw Malformed{"cannot decode an element from " + stream_->peer() + ": " +
                  describe(std::current_exception())};
}

void Outflow::finish(const std::exception_ptr& failure, const Context& context) const {
  const bool cut_short = !failure && context.chain().run->cut_short();
  stream_->finish(cut_short
                      ? std::make_exception_ptr(Aborted{"the runtime shut down before the source had ended"})
                      : failure);
}

}  // namespace penstock::remote::detail
