#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/channel/channel.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/future.hpp>
#include <penstock/core/waker.hpp>
#include <penstock/remote/detail/frames.hpp>
#include <penstock/remote/detail/pieces.hpp>
#include <penstock/remote/detail/receipts.hpp>

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace penstock::remote::detail {

using penstock::detail::Channel;

class Stream;
class Session;

struct Window {
  std::uint32_t elements;
  std::uint32_t bytes;
};

/// Where streams that have something to send wait for the node's thread. It outlives the node.
class Outbox {
 public:
  /// `ring` is called when the first stream comes in.
  Outbox(Window node_window, std::size_t most_state, std::function<void()> ring)
      : window(node_window), state_limit(most_state), ring_(std::move(ring)) {}

  /// Returns false once it is closed.
  bool put(std::shared_ptr<Stream> stream);
  /// Swaps them with `none`, which is empty.
  void take_all(std::vector<std::shared_ptr<Stream>>& none);
  void close();

  const Window window;
  const std::size_t state_limit;

 private:
  std::mutex ring_mutex_;  // apart, or the thread that is rung would wake only to wait for it
  std::function<void()> ring_;
  std::mutex waiting_mutex_;
  std::vector<std::shared_ptr<Stream>> waiting_;
};

/// One stream between two nodes: the elements each way and their credit. Its stages and the node's
/// thread share it. An element is ready to go once it is `put`, and the node's thread takes all that
/// has gathered whenever it gets there. So a lone element goes at once, and batches grow with the load.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  /// The client's end of a new stream.
  static std::shared_ptr<Stream> open(const std::shared_ptr<Outbox>& outbox, const std::string& address,
                                      Open request);
  /// The server's end of a direct link, which sends nothing until a session attends to it.
  static std::shared_ptr<Stream> unclaimed(const std::shared_ptr<Outbox>& outbox);
  /// A client's end that has completed, and calls nobody.
  static std::shared_ptr<Stream> completed(const std::shared_ptr<Outbox>& outbox, const std::string& address);
  Stream(std::shared_ptr<Outbox> outbox, std::string peer, bool serving, std::uint32_t window_elements);

  [[nodiscard]] const std::string& peer() const { return peer_; }
  [[nodiscard]] Window window() const { return window_; }
  [[nodiscard]] const std::shared_ptr<Outbox>& outbox() const { return outbox_; }

  // For setting up a direct link.

  void send(Ticket ticket);
  void send(const Detour& detour);
  /// The ticket that has come, once. Its coming wakes the stage that was given to `on_cut`.
  std::optional<Ticket> take_ticket();
  /// The cause that a `Detour` has brought.
  std::string detour();
  /// For a client's end that has no session yet: the code that it asks for, or else nothing.
  std::string code_asked_for();

  // For acknowledgements, which receipts.hpp explains.

  void watch();
  /// Keeps a copy of `mark` until the peer says that all that has been put is safe.
  void follow(const Mark& mark);
  void hold_until_safe(std::uint64_t count, std::function<void()> acknowledge);
  /// See `Receipts`.
  void relent();
  void give_up_receipts(const std::exception_ptr& cause);
  /// Whether the peer wants receipts. It is true by the time that any element which needs one can be taken.
  [[nodiscard]] bool is_watched() const { return is_watched_.load(std::memory_order_acquire); }
  void promise_receipts();
  void send(const Safe& safe);

  // For a flow's state, and for saves, which saves.hpp explains.

  void send(const Report& report);
  /// What a `Report` has brought. Its coming wakes the stage that was given to `on_cut`, as a snapshot's
  /// does.
  std::string stage_with_state();
  void send(SaveRequest request);
  /// A snapshot, which answers the request, or what a server is to begin from.
  void send_state(std::initializer_list<Bytes> parts);
  /// The newest that has come, once.
  std::optional<Bytes> take_snapshot();
  /// For a server's end, before it has a session.
  Future<Bytes> await_restoration();
  /// Whether a request has yet to be answered. `saver` is woken by the next.
  bool wants_snapshot(Waker saver);
  void forget_request();
  /// As the last request has said.
  [[nodiscard]] bool client_takes_more();

  // For the stage that sends.

  void on_room(Waker waker);
  /// Whether `put` is allowed; `stop` if no more is wanted.
  Ack room();
  /// Takes the bytes of one element, and answers as `room`. Throws if they cannot fit in a frame.
  Ack put(std::string& element);
  /// The same for an element that goes on with the long `rest`.
  Ack put(std::string start, Bytes rest);
  [[nodiscard]] std::uint64_t sent_count();
  /// Ends what is sent, after what was put. Null completes it. The first call counts.
  void finish(const std::exception_ptr& failure);

  // For the stage that receives.

  struct Arrival {
    Data batch{};
    bool ended = false;
    std::exception_ptr failure{};
  };
  /// Has the stage woken if the stream is cut.
  void on_cut(Waker waker);
  /// The next batch, or the ending. With neither, the stage is woken when there is one.
  Arrival take(const Context& context);
  /// Whether it is known that a failure follows what has arrived.
  [[nodiscard]] bool ends_in_failure();
  void grant(Credit credit);
  /// On a client this leaves the stream. On a server it cancels what the client sends, unless there
  /// is a cause: that reaches the client as the stream's failure.
  void stop_receiving(const std::exception_ptr& cause);

  /// Whether a server's client has left or is lost, or either end has met a limit. Then elements on their way
  /// are dropped.
  [[nodiscard]] bool cut() const { return cut_.load(std::memory_order_acquire); }
  /// Why it was cut; null if a client just wanted no more.
  [[nodiscard]] std::exception_ptr cause() const { return cause_; }

  // For the node's thread.

  /// Before the first `receive` or `collect`.
  void limit_frames(std::size_t limit);
  /// Throws `Malformed`.
  void receive(Frame frame);
  void lose(const std::exception_ptr& cause);
  /// Whether it may be forgotten: its stages have ended, the client has left, and no receipt is outstanding.
  [[nodiscard]] bool over();
  /// Whether `finish` has been called.
  [[nodiscard]] bool finished();

  enum class Left : unsigned char { nothing, more, over };
  /// Appends the frames that are due, with at most one batch.
  Left collect(std::vector<Parcel>& frames);

  StreamId id = 0;  ///< 0 until it has a session
  std::weak_ptr<Session> session;

 private:
  using Lock = std::unique_lock<std::mutex>;
  class WakingLock;
  struct Batch {
    std::string bytes;
    std::uint32_t count = 0;
    Bytes rest{};  ///< of a long element, which travels alone

    [[nodiscard]] std::size_t size() const { return bytes.size() + rest.size(); }
  };

  Ack room_while_locked();
  [[nodiscard]] bool over_while_locked() const;
  Ack count_put(std::size_t size, Lock& lock);
  Batch& batch_with_room(std::size_t size);
  void announce(Lock& lock);
  void stop_sender();
  void accept(Data batch);
  void accept(const End& end);
  void accept(const Stop& stop);
  void accept(const Piece& piece);
  /// Those that need not wait for any batch.
  void collect_signals(std::vector<Parcel>& frames);
  Left wait_for_news();
  void cut_while_locked(const std::exception_ptr& cause);
  [[nodiscard]] End ending_for(const std::exception_ptr& failure) const;
  [[nodiscard]] std::exception_ptr failure_for(const End& end) const;

  const std::shared_ptr<Outbox> outbox_;
  const std::string peer_;
  const bool serving_;
  const Window window_;

  std::mutex mutex_;
  bool announced_ = false;
  std::atomic<bool> cut_ = false;
  std::exception_ptr cause_;  // written once, before `cut_`

  std::optional<Open> open_;
  Fifo<Batch> outgoing_;
  std::size_t outgoing_bytes_ = 0;
  std::uint64_t sent_count_ = 0;
  std::size_t last_batch_size_ = 0;
  std::size_t frame_limit_ = least_frame_limit;
  std::int64_t may_send_elements_ = 0;
  std::int64_t may_send_bytes_ = 0;
  std::optional<End> end_;
  bool finished_ = false;
  bool unwanted_ = false;
  std::exception_ptr sent_failure_;
  Waker sender_;
  bool sender_waits_ = false;
  bool wake_sender_ = false;

  const std::shared_ptr<Channel<Data>> incoming_;  // credit bounds it
  std::int64_t may_come_elements_ = 0;
  std::int64_t may_come_bytes_ = 0;
  Credit credit_;
  std::optional<Stop> stop_;
  bool stopped_ = false;
  bool has_left_ = false;  // a client has sent its `Stop`
  bool ended_ = false;
  std::exception_ptr received_failure_;
  Waker receiver_;
  bool wake_receiver_ = false;

  std::optional<Ticket> ticket_out_;
  std::optional<Ticket> ticket_in_;
  std::optional<Detour> detour_out_;
  Detour detour_in_;

  Receipts receipts_;
  std::atomic<bool> is_watched_ = false;

  std::optional<Report> report_out_;
  Report report_in_;
  std::optional<SaveRequest> request_out_;
  SaveRequest request_in_;
  bool wants_snapshot_ = false;
  Waker saver_;
  bool wake_saver_ = false;
  Pieces pieces_;
  bool takes_snapshots_ = false;
  std::optional<Bytes> snapshot_;
  std::optional<Promise<Bytes>> restoration_;
};

}  // namespace penstock::remote::detail
