#include <penstock/remote/detail/stream.hpp>

#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/remote/codec.hpp>
#include <penstock/remote/errors.hpp>

#include <algorithm>

namespace penstock::remote::detail {
namespace {

constexpr std::size_t full_batch = 64 << 10;
constexpr std::int64_t most_credit = std::int64_t{1} << 40;

std::string too_large(const char* what, std::size_t size, const std::string& peer, std::size_t frame_limit) {
  return std::string{what} + " of " + std::to_string(size) + " bytes does not fit in a frame to " + peer +
         ", of at most " + std::to_string(frame_limit) + " (raise limits.frame on both nodes)";
}

Status status_for(const std::exception_ptr& failure) {
  if (holds<CannotSave>(failure)) return Status::cannot_save;
  if (holds<SaveDoesNotFit>(failure)) return Status::save_does_not_fit;
  return holds<Aborted>(failure) ? Status::aborted : Status::failed;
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
    const Waker saver = std::exchange(stream_.wake_saver_, false) ? stream_.saver_ : Waker{};
    std::vector<Receipts::Held> decided = stream_.receipts_.take_decided();
    if (announces) stream_.announce(lock_);
    if (lock_.owns_lock()) lock_.unlock();
    sender.wake();
    receiver.wake();
    saver.wake();
    for (Receipts::Held& held : decided) held.settle();
  }

  bool announces = false;  ///< the stream has got something to send

 private:
  Stream& stream_;
  Lock lock_;
};

std::shared_ptr<Stream> Stream::open(const std::shared_ptr<Outbox>& outbox, const std::string& address,
                                     Open request) {
  auto stream = std::make_shared<Stream>(outbox, address, false, 0);
  Lock lock{stream->mutex_};
  stream->takes_snapshots_ = request.is_saved;
  stream->open_ = std::move(request);
  stream->announce(lock);
  return stream;
}

std::shared_ptr<Stream> Stream::unclaimed(const std::shared_ptr<Outbox>& outbox) {
  auto stream = std::make_shared<Stream>(outbox, "the node of the next stage", true, 0);
  stream->announced_ = true;
  return stream;
}

std::shared_ptr<Stream> Stream::completed(const std::shared_ptr<Outbox>& outbox, const std::string& address) {
  auto stream = std::make_shared<Stream>(outbox, address, false, 0);
  stream->announced_ = stream->unwanted_ = true;
  stream->accept(End{});
  stream->receipts_.give_up(nullptr);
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

void Stream::watch() {
  WakingLock lock{*this};
  lock.announces = receipts_.watch();
}

void Stream::follow(const Mark& mark) {
  WakingLock lock{*this};
  lock.announces = receipts_.watch();
  if (mark.kind() != Mark::Kind::probe) receipts_.hold({sent_count_, mark});
}

void Stream::hold_until_safe(std::uint64_t count, std::function<void()> acknowledge) {
  const WakingLock lock{*this};
  receipts_.hold({count, std::nullopt, std::move(acknowledge)});
}

void Stream::relent() {
  const Lock lock{mutex_};
  receipts_.relent();
}

void Stream::give_up_receipts(const std::exception_ptr& cause) {
  WakingLock lock{*this};
  receipts_.give_up(cause);
  lock.announces = over_while_locked();
}

void Stream::promise_receipts() {
  const Lock lock{mutex_};
  receipts_.promise();
}

void Stream::send(const Safe& safe) {
  Lock lock{mutex_};
  receipts_.give(safe);
  announce(lock);
}

void Stream::send(const Report& report) {
  Lock lock{mutex_};
  report_out_ = Report{report.stage_with_state.substr(0, longest_message)};
  announce(lock);
}

std::string Stream::stage_with_state() {
  const Lock lock{mutex_};
  return report_in_.stage_with_state;
}

void Stream::send(SaveRequest request) {
  Lock lock{mutex_};
  request_out_ = request;
  announce(lock);
}

void Stream::send_state(std::initializer_list<Bytes> parts) {
  Lock lock{mutex_};
  wants_snapshot_ = false;
  if (cut()) return;
  pieces_.add(parts);
  announce(lock);
}

std::optional<Bytes> Stream::take_snapshot() {
  const Lock lock{mutex_};
  return std::exchange(snapshot_, std::nullopt);
}

Future<Bytes> Stream::await_restoration() { return restoration_.emplace().future(); }

// A client that does not read its snapshots gets no more of them.
bool Stream::wants_snapshot(Waker saver) {
  const Lock lock{mutex_};
  std::swap(saver_, saver);
  return wants_snapshot_ && !pieces_.has_next();
}

void Stream::forget_request() {
  const Lock lock{mutex_};
  wants_snapshot_ = false;
}

bool Stream::client_takes_more() {
  const Lock lock{mutex_};
  return request_in_.takes_more;
}

std::uint64_t Stream::sent_count() {
  const Lock lock{mutex_};
  return sent_count_;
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
  ++sent_count_;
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

bool Stream::ends_in_failure() {
  return cut() ? cause_ != nullptr : incoming_->ending().value_or(nullptr) != nullptr;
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
  WakingLock lock{*this};
  if (std::exchange(stopped_, true)) return;
  incoming_->discard(nullptr);
  if (!serving_ && cause) {
    receipts_.give_up(cause);
    receipts_.owe_nothing();
  }
  lock.announces = receipts_.end_unless_promised();
  if (serving_ && (cause || ended_)) return;
  stop_ = Stop{ending_for(cause)};
  lock.announces = true;
}

void Stream::limit_frames(std::size_t limit) {
  const Lock lock{mutex_};
  frame_limit_ = limit;
}

void Stream::receive(Frame frame) {
  WakingLock lock{*this};
  if (Data* batch = std::get_if<Data>(&frame.body)) {
    accept(std::move(*batch));
  } else if (const Credit* credit = std::get_if<Credit>(&frame.body)) {
    may_send_elements_ = std::min(may_send_elements_ + credit->elements, most_credit);
    may_send_bytes_ = std::min(may_send_bytes_ + credit->bytes, most_credit);
    if (std::exchange(sender_waits_, false)) wake_sender_ = true;
  } else if (const End* end = std::get_if<End>(&frame.body)) {
    accept(*end);
  } else if (const Ticket* ticket = std::get_if<Ticket>(&frame.body)) {
    if (ticket->code.size() + ticket->address.size() > longest_message) malformed("a ticket is too long");
    ticket_in_ = *ticket;
    wake_receiver_ = true;
  } else if (const Detour* detour = std::get_if<Detour>(&frame.body)) {
    detour_in_.cause = detour->cause.substr(0, longest_message);
  } else if (const Report* report = std::get_if<Report>(&frame.body)) {
    report_in_.stage_with_state = report->stage_with_state.substr(0, longest_message);
    wake_receiver_ = true;
  } else if (std::holds_alternative<Watch>(frame.body)) {
    if (has_left_ || is_watched_.exchange(true)) return;
    receipts_.note_watch();
    wake_receiver_ = true;
  } else if (const Safe* safe = std::get_if<Safe>(&frame.body)) {
    receipts_.receive(*safe, peer_);
  } else if (const SaveRequest* request = std::get_if<SaveRequest>(&frame.body)) {
    request_in_ = *request;
    wants_snapshot_ = wake_saver_ = true;
  } else if (const Piece* piece = std::get_if<Piece>(&frame.body)) {
    accept(*piece);
  } else {
    accept(std::get<Stop>(frame.body));
  }
  lock.announces = stopped_ && (receipts_.end_unless_promised() || stop_);
}

void Stream::accept(const End& end) {
  if (std::exchange(ended_, true)) malformed("a stream ends twice");
  received_failure_ = failure_for(end);
  if (!serving_ && received_failure_) receipts_.give_up(received_failure_);
  incoming_->close(received_failure_);
}

void Stream::accept(const Stop& stop) {
  if (!serving_) return stop_sender();
  const std::exception_ptr cause = failure_for(stop.cause);
  if (!cause) receipts_.relent();
  if (!stop.owes_receipts) receipts_.give_up(cause);
  cut_while_locked(cause);
}

void Stream::accept(const Piece& piece) {
  if (cut()) return;
  if (!takes_snapshots_ && !restoration_) malformed("it sent state that was not asked for");
  if (pieces_.joined_so_far() + piece.bytes.size() > outbox_->state_limit) {
    const std::exception_ptr error = std::make_exception_ptr(
        BufferOverflow{"the state from " + peer_ + " has more than " + std::to_string(outbox_->state_limit) +
                       " bytes (raise limits.state)"});
    if (!serving_) stop_ = Stop{ending_for(error)};
    receipts_.give_up(error);
    return cut_while_locked(error);
  }
  std::optional<Bytes> whole = pieces_.join(piece);
  if (!whole) return;
  if (restoration_) return void(std::exchange(restoration_, std::nullopt)->set(*std::move(whole)));
  snapshot_ = std::move(whole);
  wake_receiver_ = true;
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
  receipts_.give_up(cause);
  receipts_.owe_nothing();
  if (serving_) return cut_while_locked(cause);
  // The client reads what has come at its own pace. The loss follows, unless the ending had come too.
  incoming_->close(cause);
  stop_sender();
  wake_receiver_ = true;
}

bool Stream::over() {
  const Lock lock{mutex_};
  return over_while_locked();
}

bool Stream::over_while_locked() const {
  return (serving_ ? finished_ && cut() : has_left_) && !receipts_.is_open();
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
  pieces_ = {};
  if (restoration_) {
    std::exchange(restoration_, std::nullopt)
        ->fail(cause ? cause : std::make_exception_ptr(Cancelled{peer_ + " cancelled the stream"}));
  }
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
  collect_signals(frames);
  if (has_left_) return wait_for_news();

  const bool had_pieces = pieces_.has_next();
  if (had_pieces) frames.push_back({encode_frame({id, pieces_.take_next()})});
  if (had_pieces && !pieces_.has_next()) wake_saver_ = wants_snapshot_;
  if (!outgoing_.empty()) {
    Batch batch = outgoing_.pop();
    const bool was_full = outgoing_bytes_ >= window_.bytes;
    last_batch_size_ = batch.size();
    outgoing_bytes_ -= last_batch_size_;
    frames.push_back(encode_data(id, std::move(batch.bytes), std::move(batch.rest), batch.count));
    if (was_full) wake_sender_ = true;
  }
  if (!outgoing_.empty() || pieces_.has_next()) return Left::more;
  if (request_out_) frames.push_back({encode_frame({id, *std::exchange(request_out_, std::nullopt)})});
  if (end_) frames.push_back({encode_frame({id, *std::exchange(end_, std::nullopt)})});
  return wait_for_news();
}

void Stream::collect_signals(std::vector<Parcel>& frames) {
  receipts_.collect(id, frames);
  if (has_left_) return;
  if (ticket_out_) frames.push_back({encode_frame({id, *std::exchange(ticket_out_, std::nullopt)})});
  if (detour_out_) frames.push_back({encode_frame({id, *std::exchange(detour_out_, std::nullopt)})});
  if (report_out_) frames.push_back({encode_frame({id, *std::exchange(report_out_, std::nullopt)})});
  if (credit_.elements > 0) frames.push_back({encode_frame({id, std::exchange(credit_, {})})});
  if (!stop_) return;
  stop_->owes_receipts = receipts_.owes();
  frames.push_back({encode_frame({id, *std::exchange(stop_, std::nullopt)})});
  has_left_ = !serving_;
}

Stream::Left Stream::wait_for_news() {
  if (over_while_locked()) return Left::over;
  announced_ = false;
  return Left::nothing;
}

End Stream::ending_for(const std::exception_ptr& failure) const {
  if (!failure) return {};
  if (serving_ && failure == received_failure_) return {Status::echoed};
  return {status_for(failure), describe(failure).substr(0, longest_message)};
}

std::exception_ptr Stream::failure_for(const End& end) const {
  if (end.status == Status::fine) return nullptr;
  if (end.status == Status::echoed && sent_failure_) return sent_failure_;
  if (end.status == Status::refused) return std::make_exception_ptr(Refused{peer_, end.message});
  if (end.status == Status::aborted) return std::make_exception_ptr(PeerLost{peer_, end.message});
  const std::string located = "on " + peer_ + ", " + end.message;
  if (end.status == Status::cannot_save) return std::make_exception_ptr(CannotSave{located});
  if (end.status == Status::save_does_not_fit) return std::make_exception_ptr(SaveDoesNotFit{located});
  return std::make_exception_ptr(RemoteError{peer_, end.message});
}

}  // namespace penstock::remote::detail
