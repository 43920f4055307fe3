#include <penstock/remote/detail/stream.hpp>

#include <penstock/remote/codec.hpp>
#include <penstock/remote/errors.hpp>

#include <algorithm>

namespace penstock::remote::detail {
namespace {

constexpr std::size_t full_batch = 64 << 10;
constexpr std::size_t longest_message = 4096;
constexpr std::int64_t most_credit = std::int64_t{1} << 40;

std::string too_large(const char* what, std::size_t size, const std::string& peer, std::size_t frame_limit) {
  return std::string{what} + " of " + std::to_string(size) + " bytes does not fit in a frame to " + peer +
         ", of at most " + std::to_string(frame_limit) + " (raise limits.frame on both nodes)";
}

}  // namespace

bool Outbox::put(std::shared_ptr<Stream> stream) {
  const std::lock_guard open{ring_mutex_};
  if (!ring_) return false;
  std::unique_lock lock{waiting_mutex_};
  const bool first = waiting_.empty();
  waiting_.push_back(std::move(stream));
  lock.unlock();
  if (first) ring_();
  return true;
}

void Outbox::take_all(std::vector<std::shared_ptr<Stream>>& none) {
  const std::lock_guard lock{waiting_mutex_};
  waiting_.swap(none);
}

void Outbox::close() {
  const std::lock_guard lock{ring_mutex_};
  ring_ = nullptr;
}

/// Holds the mutex, and wakes the stages only when it has let go, since they need that first of all.
class Stream::WakingLock {
 public:
  explicit WakingLock(Stream& stream) : stream_(stream), lock_(stream.mutex_) {}
  ~WakingLock() {
    const Waker sender = std::exchange(stream_.wake_sender_, false) ? stream_.sender_ : Waker{};
    const Waker receiver = std::exchange(stream_.wake_receiver_, false) ? stream_.receiver_ : Waker{};
    lock_.unlock();
    sender.wake();
    receiver.wake();
  }

 private:
  Stream& stream_;
  Lock lock_;
};

std::shared_ptr<Stream> Stream::open(const std::shared_ptr<Outbox>& outbox, const std::string& address,
                                     Open request) {
  auto stream = std::make_shared<Stream>(outbox, address, false, 0);
  Lock lock{stream->mutex_};
  stream->open_ = std::move(request);
  stream->announce(lock);
  return stream;
}

std::shared_ptr<Stream> Stream::unclaimed(const std::shared_ptr<Outbox>& outbox) {
  auto stream = std::make_shared<Stream>(outbox, "the node of the next stage", true, 0);
  stream->announced_ = true;
  return stream;
}

Stream::Stream(std::shared_ptr<Outbox> outbox, std::string peer, bool serving, std::uint32_t window_elements)
    : outbox_(std::move(outbox)),
      peer_(std::move(peer)),
      serving_(serving),
      window_{window_elements == 0 ? outbox_->window.elements
                                   : std::min(window_elements, outbox_->window.elements),
              outbox_->window.bytes},
      incoming_(std::make_shared<Channel<Data>>("a remote stream", penstock::detail::Bounds{SIZE_MAX})) {}

void Stream::announce(Lock& lock) {
  if (std::exchange(announced_, true)) return;
  lock.unlock();
  if (!outbox_->put(shared_from_this()))
    lose(std::make_exception_ptr(PeerLost{peer_, "this node was closed"}));
}

void Stream::send(Ticket ticket) {
  Lock lock{mutex_};
  ticket_out_ = std::move(ticket);
  announce(lock);
}

void Stream::send(const Detour& detour) {
  Lock lock{mutex_};
  detour_out_ = Detour{detour.cause.substr(0, longest_message)};
  announce(lock);
}

std::optional<Ticket> Stream::take_ticket() {
  const Lock lock{mutex_};
  return std::exchange(ticket_in_, std::nullopt);
}

std::string Stream::detour() {
  const Lock lock{mutex_};
  return detour_in_.cause;
}

std::string Stream::code_asked_for() {
  const Lock lock{mutex_};
  return open_ ? open_->ticket : "";
}

void Stream::on_room(Waker waker) {
  const Lock lock{mutex_};
  std::swap(sender_, waker);
}

Ack Stream::room() {
  const Lock lock{mutex_};
  return room_while_locked();
}

Ack Stream::room_while_locked() {
  if (unwanted_) return Ack::stop;
  // The last condition holds memory down even if the peer grants credit without end.
  sender_waits_ = may_send_elements_ <= 0 || may_send_bytes_ <= 0 || outgoing_bytes_ >= window_.bytes;
  return sender_waits_ ? Ack::pause : Ack::more;
}

Ack Stream::put(std::string& element) {
  if (element.size() >= long_bytes) return put({}, Bytes{std::exchange(element, {})});
  Lock lock{mutex_};
  if (unwanted_) return Ack::stop;
  Batch& batch = batch_with_room(element.size());
  put_bytes(batch.bytes, element);
  ++batch.count;
  return count_put(element.size(), lock);
}

Ack Stream::put(std::string start, Bytes rest) {
  const std::size_t size = start.size() + rest.size();
  Lock lock{mutex_};
  if (unwanted_) return Ack::stop;
  if (size + trailer_size > frame_limit_)
    throw BufferOverflow{too_large("an element", size, peer_, frame_limit_)};
  outgoing_.push({std::move(start), 1, std::move(rest)});
  return count_put(size, lock);
}

Ack Stream::count_put(std::size_t size, Lock& lock) {
  outgoing_bytes_ += size;
  may_send_bytes_ -= static_cast<std::int64_t>(size);
  --may_send_elements_;
  const Ack answer = room_while_locked();
  announce(lock);
  return answer;
}

Stream::Batch& Stream::batch_with_room(std::size_t size) {
  if (!outgoing_.empty() && outgoing_.back().rest.empty() && outgoing_.back().size() + size <= full_batch) {
    return outgoing_.back();
  }
  // It will likely be as long as the one before it.
  const std::size_t expected = outgoing_.empty() ? std::min(last_batch_size_, full_batch) : full_batch;
  outgoing_.push({});
  outgoing_.back().bytes.reserve(expected + 4 * trailer_size);
  return outgoing_.back();
}

void Stream::finish(const std::exception_ptr& failure) {
  Lock lock{mutex_};
  if (std::exchange(finished_, true)) return;
  sent_failure_ = failure;
  end_ = ending_for(failure);
  announce(lock);
}

void Stream::on_cut(Waker waker) {
  const Lock lock{mutex_};
  std::swap(receiver_, waker);
}

Stream::Arrival Stream::take(const Context& context) {
  if (std::optional<Data> batch = incoming_->take(context, [](const Data& /*any*/) { return true; })) {
    return {.batch = std::move(*batch)};
  }
  if (!incoming_->drained()) return {};
  return {.ended = true, .failure = *incoming_->ending()};
}

void Stream::grant(Credit credit) {
  Lock lock{mutex_};
  if (ended_) return;
  may_come_elements_ += credit.elements;
  may_come_bytes_ += credit.bytes;
  credit_.elements += credit.elements;
  credit_.bytes += credit.bytes;
  announce(lock);
}

void Stream::stop_receiving(const std::exception_ptr& cause) {
  Lock lock{mutex_};
  if (std::exchange(stopped_, true)) return;
  incoming_->discard(nullptr);
  if (serving_ && (cause || ended_)) return;
  stop_ = Stop{ending_for(cause)};
  announce(lock);
}

void Stream::limit_frames(std::size_t limit) {
  const Lock lock{mutex_};
  frame_limit_ = limit;
}

void Stream::receive(Frame frame) {
  const WakingLock lock{*this};
  if (Data* batch = std::get_if<Data>(&frame.body)) {
    accept(std::move(*batch));
  } else if (const Credit* credit = std::get_if<Credit>(&frame.body)) {
    may_send_elements_ = std::min(may_send_elements_ + credit->elements, most_credit);
    may_send_bytes_ = std::min(may_send_bytes_ + credit->bytes, most_credit);
    if (std::exchange(sender_waits_, false)) wake_sender_ = true;
  } else if (const End* end = std::get_if<End>(&frame.body)) {
    if (std::exchange(ended_, true)) malformed("a stream ends twice");
    received_failure_ = failure_for(*end);
    incoming_->close(received_failure_);
  } else if (const Ticket* ticket = std::get_if<Ticket>(&frame.body)) {
    if (ticket->code.size() + ticket->address.size() > longest_message) malformed("a ticket is too long");
    ticket_in_ = *ticket;
    wake_receiver_ = true;
  } else if (const Detour* detour = std::get_if<Detour>(&frame.body)) {
    detour_in_.cause = detour->cause.substr(0, longest_message);
  } else if (serving_) {
    cut_while_locked(failure_for(std::get<Stop>(frame.body).cause));
  } else {
    stop_sender();
  }
}

void Stream::accept(Data batch) {
  if (ended_ || batch.count > may_come_elements_ || may_come_bytes_ <= 0) malformed("it sent without credit");
  may_come_elements_ -= batch.count;
  may_come_bytes_ -= static_cast<std::int64_t>(batch.elements.size());
  if (stopped_) return;
  incoming_->put(std::move(batch));
}

void Stream::lose(const std::exception_ptr& cause) {
  const WakingLock lock{*this};
  if (serving_ || !ended_) return cut_while_locked(cause);
  // The client has the whole answer, and may read it at its own pace.
  stop_sender();
}

bool Stream::over() {
  const Lock lock{mutex_};
  return over_while_locked();
}

bool Stream::finished() {
  const Lock lock{mutex_};
  return finished_;
}

void Stream::stop_sender() {
  unwanted_ = true;
  outgoing_ = {};
  wake_sender_ = true;
}

void Stream::cut_while_locked(const std::exception_ptr& cause) {
  if (cut()) return;
  cause_ = cause;
  cut_.store(true, std::memory_order_release);
  stop_sender();
  stopped_ = true;
  incoming_->discard(nullptr);
  wake_receiver_ = true;
}

Stream::Left Stream::collect(std::vector<Parcel>& frames) {
  const WakingLock lock{*this};
  if (open_) {
    std::string frame = encode_frame({id, *std::exchange(open_, std::nullopt)});
    if (frame.size() > frame_limit_) {
      cut_while_locked(
          std::make_exception_ptr(BufferOverflow{too_large("a request", frame.size(), peer_, frame_limit_)}));
      return Left::over;
    }
    frames.push_back({std::move(frame)});
  }
  if (ticket_out_) frames.push_back({encode_frame({id, *std::exchange(ticket_out_, std::nullopt)})});
  if (detour_out_) frames.push_back({encode_frame({id, *std::exchange(detour_out_, std::nullopt)})});
  if (credit_.elements > 0) frames.push_back({encode_frame({id, std::exchange(credit_, {})})});
  if (stop_) {
    frames.push_back({encode_frame({id, *std::exchange(stop_, std::nullopt)})});
    if (!serving_) return Left::over;
  }
  if (!outgoing_.empty()) {
    Batch batch = outgoing_.pop();
    const bool was_full = outgoing_bytes_ >= window_.bytes;
    last_batch_size_ = batch.size();
    outgoing_bytes_ -= last_batch_size_;
    frames.push_back(encode_data(id, std::move(batch.bytes), std::move(batch.rest), batch.count));
    if (was_full) wake_sender_ = true;
    if (!outgoing_.empty()) return Left::more;
  }
  if (end_) frames.push_back({encode_frame({id, *std::exchange(end_, std::nullopt)})});
  if (over_while_locked()) return Left::over;
  announced_ = false;
  return Left::nothing;
}

End Stream::ending_for(const std::exception_ptr& failure) const {
  if (!failure) return {};
  if (serving_ && failure == received_failure_) return {Status::echoed};
  return {holds<Aborted>(failure) ? Status::aborted : Status::failed,
          describe(failure).substr(0, longest_message)};
}

std::exception_ptr Stream::failure_for(const End& end) const {
  if (end.status == Status::fine) return nullptr;
  if (end.status == Status::echoed && sent_failure_) return sent_failure_;
  if (end.status == Status::refused) return std::make_exception_ptr(Refused{peer_, end.message});
  if (end.status == Status::aborted) return std::make_exception_ptr(PeerLost{peer_, end.message});
  return std::make_exception_ptr(RemoteError{peer_, end.message});
}

}  // namespace penstock::remote::detail
