#pragma once

// Where a server's stream gets its elements, and where it sends them: its client, or a direct link.
//
// When a client runs two remote stages in a row, the first server gives it a ticket, which it passes to the
// second. The second server then calls the first, and reads the first stage's output as it would a remote
// source. That stream is the direct link. It carries only elements and their credit. Endings and
// cancellations still go through the client, so they mean what they do without a link.
//
// - The second server reads the link until that ends, however it does, and then reads from its client.
// - The first server sends all its elements to whichever asks first, the link or its client.
// - Having chosen the link, it holds its ending back until the second server has left the link in order.
//
// So a link that cannot be made leaves the elements to pass through the client, and one that breaks fails
// the first stage.

#include <penstock/remote/detail/flows.hpp>

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

namespace penstock::remote::detail {

/// How many elements a server's run had received and sent when it last stood still for a save.
struct SavedCounts {
  std::uint64_t received = 0;
  std::uint64_t sent = 0;
  std::atomic<bool> input_has_ended{false};
  std::atomic<bool> output_has_ended{false};
};

/// The streams that a server has for one run of an offer.
struct Served {
  std::shared_ptr<Stream> client;
  bool takes_ticket = false;
  std::shared_ptr<Stream> link{};  ///< for its output, if it has given a ticket
  Adapters adapters{};
  Pace pace = Pace::its_own;
  bool wants_report = false;
  std::shared_ptr<SavedCounts> counts{};  ///< null unless the client saves the run
  Bytes restoration{};                    ///< until the run is built
};

class InputRoute {
 public:
  explicit InputRoute(const Served& served)
      : stream_(served.client),
        awaits_ticket_(served.takes_ticket),
        adapter_(served.adapters.input),
        counts_(served.counts) {}

  void start(const Context& context) { client_.start(stream_, context, adapter_); }
  void stop(const std::exception_ptr& cause);

  /// What is to be read now. Null while it waits for a ticket, for which the stage is woken.
  Inflow* current(const Context& context);
  /// Whether the ending of `current` is that of the input.
  [[nodiscard]] bool is_last(const Inflow& current) const { return &current == &client_; }

  std::function<void()> acknowledgement();
  /// Takes in all that has arrived, for a save. A run that is saved has no direct links.
  bool settle();
  [[nodiscard]] const Inflow& from_client() const { return client_; }

 private:
  void leave_link();

  std::shared_ptr<Stream> stream_;
  bool awaits_ticket_;
  std::optional<Translation> adapter_;
  Inflow client_;
  std::optional<Inflow> link_;
  bool reads_link_ = false;
  std::shared_ptr<SavedCounts> counts_;
};

class OutputRoute {
 public:
  explicit OutputRoute(Served served) : served_(std::move(served)) { served_.restoration = {}; }

  void start(const Context& context);
  void stop(const std::exception_ptr& cause);

  void copy_mark(const Mark& mark);
  /// For a save. `is_full` says that the stage has last been told to pause.
  [[nodiscard]] bool settle(bool is_full) const;

  /// As `Stream::room`.
  Ack room();
  /// Where to put an element, after `room` has answered `more`.
  Outflow& outflow() { return way_ == Way::direct ? link_ : client_; }
  /// Why it answered `stop`; null if just no more was wanted.
  [[nodiscard]] std::exception_ptr cause() const;

  /// No more elements will be put.
  void close();
  /// Whether it is closed, and `room` has yet to find that the link has delivered everything.
  [[nodiscard]] bool awaits_receipt() const { return way_ == Way::awaiting_receipt; }

 private:
  enum class Way : unsigned char { undecided, to_client, direct, awaiting_receipt, delivered };

  void decide();

  Served served_;
  Way way_ = served_.link ? Way::undecided : Way::to_client;
  Outflow client_;
  Outflow link_;
  const Context* context_ = nullptr;
  bool has_marks_ = false;
};

}  // namespace penstock::remote::detail
