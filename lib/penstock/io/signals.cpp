#include <penstock/io/signals.hpp>

#include <penstock/io/detail/pollable.hpp>
#include <penstock/io/io_error.hpp>

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <thread>

namespace penstock::detail {
namespace {

constexpr int highest_signal = 64;

constexpr std::uint64_t bit_of(int signal) { return std::uint64_t{1} << (signal - 1); }

/// What the handler knows of one stream. It is free while it wants no signal.
struct Listener {
  std::atomic<std::uint64_t> wanted{0};
  std::atomic<int> pipe{-1};
};

constinit std::array<Listener, 64> listeners;
constinit std::atomic<int> handlers_running{0};
constinit std::atomic<pid_t> listening_process{0};
constinit std::mutex changing;
constinit std::array<struct sigaction, highest_signal + 1> former_actions{};

void tell_listeners(int signal) {
  ++handlers_running;
  const auto byte = static_cast<unsigned char>(signal);
  for (const Listener& listener : listeners) {
    if ((listener.wanted & bit_of(signal)) == 0) continue;
    [[maybe_unused]] const auto written = ::write(listener.pipe, &byte, 1);
  }
  --handlers_running;
}

void handle(int signal) {
  const int outer_errno = errno;
  if (::getpid() == listening_process) {
    tell_listeners(signal);
  } else {  // a forked child has the handler and the pipes, but the streams are its parent's
    ::sigaction(signal, &former_actions[signal], nullptr);
    ::raise(signal);
  }
  errno = outer_errno;
}

/// Has the handler write signals to a pipe for as long as it exists.
class Subscription {
 public:
  explicit Subscription(std::uint64_t wanted) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) throw IoError{"cannot listen for signals", errno};
    write_end_ = Descriptor{ends[1]};
    read_end_.emplace(Descriptor{ends[0]});

    const std::lock_guard lock{changing};
    const auto free =
        std::ranges::find_if(listeners, [](const Listener& other) { return other.wanted == 0; });
    if (free == listeners.end()) throw Error{"at most 64 streams can listen for signals at once"};
    listening_process = ::getpid();
    own_ = &*free;
    own_->pipe = write_end_.get();
    own_->wanted = wanted;
    struct sigaction action {};
    action.sa_handler = handle;
    action.sa_flags = SA_RESTART;
    for_each_unshared([&](int signal) { ::sigaction(signal, &action, &former_actions[signal]); });
  }

  ~Subscription() {
    const std::lock_guard lock{changing};
    for_each_unshared([](int signal) { ::sigaction(signal, &former_actions[signal], nullptr); });
    own_->wanted = 0;
    while (handlers_running != 0) std::this_thread::yield();  // one may be about to write to the pipe
  }

  /// The next signal. With none, it has the stage woken when there is one.
  std::optional<int> take(const Context& context) {
    unsigned char byte = 0;
    if (::read(read_end_->get(), &byte, 1) == 1) return byte;
    read_end_->await(Direction::in, context);
    return std::nullopt;
  }

 private:
  void for_each_unshared(auto act) const {
    std::uint64_t unshared = own_->wanted;
    for (const Listener& other : listeners) {
      if (&other != own_) unshared &= ~other.wanted;
    }
    for (int signal = 1; signal <= highest_signal; ++signal) {
      if ((unshared & bit_of(signal)) != 0) act(signal);
    }
  }

  Descriptor write_end_;
  std::optional<Pollable> read_end_;
  Listener* own_ = nullptr;
};

struct Signals : Stage<void, int> {
  static constexpr AtShutdown at_shutdown = AtShutdown::complete;
  static constexpr bool stateless = true;
  std::uint64_t wanted;
  std::unique_ptr<Subscription> subscription{};

  void materialize(Materializer& /*materializer*/) { subscription = std::make_unique<Subscription>(wanted); }
  Ack ready(auto& next) {
    const std::optional<int> signal = next.wants() ? subscription->take(next.context()) : std::nullopt;
    return signal ? next.push(int{*signal}) : Ack::pause;
  }
};

// A handler that returns from a fault only meets it again.
bool can_be_streamed(int signal) {
  constexpr std::array refused{SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  return signal >= 1 && signal <= highest_signal && std::ranges::count(refused, signal) == 0 &&
         ::sigaction(signal, nullptr, nullptr) == 0;
}

}  // namespace
}  // namespace penstock::detail

namespace penstock::source {

Source<int> signals(std::vector<int> numbers, Where where) {
  require(!numbers.empty(), "source::signals needs at least one signal");
  std::uint64_t wanted = 0;
  for (const int signal : numbers) {
    require(detail::can_be_streamed(signal),
            "source::signals needs signals that can be caught, and are not faults");
    wanted |= detail::bit_of(signal);
  }
  return make<detail::Signals>({"source::signals", where}, wanted);
}

}  // namespace penstock::source
