#include <penstock/io/detail/pollable.hpp>

#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/support/recycler.hpp>
#include <penstock/core/support/spinning.hpp>
#include <penstock/io/detail/hang_ups.hpp>
#include <penstock/io/io_error.hpp>

#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include <map>
#include <mutex>
#include <optional>

namespace penstock::detail {
namespace {

namespace asio = boost::asio;
using Code = boost::system::error_code;
using Steady = std::chrono::steady_clock;

constexpr std::chrono::microseconds retry_limit{100};
constexpr std::chrono::microseconds short_wait{300};

constexpr std::size_t index(Direction direction) { return static_cast<std::size_t>(direction); }

}  // namespace

/// One of a runtime's I/O threads, which keeps it alive until the runtime stops it.
class Pollable::Reactor final : public Service {
 public:
  using Key = std::pair<const Engine*, std::size_t>;

  explicit Reactor(Key key) : key_(std::move(key)) { await_hang_ups(); }
  ~Reactor() override { any_hang_up_.release(); }

  /// Descriptors are spread over one for each two workers.
  static std::shared_ptr<Reactor> of(Engine& engine, int descriptor) {
    const Key key{&engine, static_cast<std::size_t>(descriptor) % ((engine.executor().threads() + 1) / 2)};
    std::unique_lock lock{registry().mutex};
    if (auto known = registry().reactors[key].lock()) return known;
    auto reactor = std::make_shared<Reactor>(key);
    engine.executor().spawn_detached([reactor] {
      const auto keep_running = asio::make_work_guard(reactor->io);
      reactor->io.run();
    });
    registry().reactors[key] = reactor;
    lock.unlock();
    engine.attach(reactor);
    return reactor;
  }

  bool wait_idle(TimePoint /*deadline*/) override { return true; }
  void abort() override {
    io.stop();
    const std::lock_guard lock{registry().mutex};
    registry().reactors.erase(key_);
  }

  asio::io_context io{1};
  HangUps hang_ups;

 private:
  void await_hang_ups() {
    any_hang_up_.async_wait(asio::posix::descriptor_base::wait_read, [this](const Code& error) {
      if (error) return;
      hang_ups.report();
      await_hang_ups();
    });
  }

  struct Registry {
    std::mutex mutex;
    std::map<Key, std::weak_ptr<Reactor>> reactors;
  };
  static Registry& registry() {
    static auto* const all = new Registry;  // never destroyed: a runtime may be a global
    return *all;
  }

  Key key_;
  asio::posix::stream_descriptor any_hang_up_{io, hang_ups.descriptor()};
};

/// Asio has the descriptor only during a wait, since it would wake its thread for every packet.
struct Pollable::Watch {
  void fire(Direction direction) {
    Waker waker;
    {
      const std::lock_guard lock{mutex};
      std::swap(waker, wakers[index(direction)]);
      armed[index(direction)] = false;
      if (!armed[0] && !armed[1]) withdraw();
    }
    waker.wake();
  }

  void withdraw() {
    if (registered) registered->release();
    registered.reset();
  }

  std::mutex mutex;
  std::optional<asio::posix::stream_descriptor> registered;
  std::array<Waker, 2> wakers;
  std::array<std::atomic<bool>, 2> armed{};
  std::atomic<bool> hung_up{false};
};

Pollable::Pollable(Descriptor descriptor)
    : descriptor_(std::move(descriptor)), watch_(std::make_shared<Watch>()) {}

Pollable::~Pollable() {
  if (watched_for_hang_up_) reactor_->hang_ups.forget(get());
  std::array<Waker, 2> unused;
  const std::lock_guard lock{watch_->mutex};
  std::swap(unused, watch_->wakers);
  watch_->withdraw();
}

bool Pollable::awaited(Direction direction) const { return watch_->armed[index(direction)]; }

void Pollable::progressed(Direction direction) {
  Pace& pace = paces_[index(direction)];
  if (pace.blocked_since == TimePoint{}) return;
  pace.brisk = Steady::now() - std::exchange(pace.blocked_since, {}) < short_wait;
}

void Pollable::await(Direction direction, const Context& context) try {
  if (awaited(direction)) return;
  Pace& pace = paces_[index(direction)];
  const TimePoint now = Steady::now();
  if (pace.blocked_since == TimePoint{}) pace.blocked_since = now;
  if (pace.brisk && now - pace.blocked_since < retry_limit && !context.engine().executor().has_backlog() &&
      give_way()) {
    return context.wake();
  }

  const std::lock_guard lock{watch_->mutex};
  if (!watch_->registered) watch_->registered.emplace(reactor(context).io, get());
  using Base = asio::posix::descriptor_base;
  auto fire = [watch = watch_, direction](const Code& /*error*/) { watch->fire(direction); };
  watch_->registered->async_wait(direction == Direction::in ? Base::wait_read : Base::wait_write,
                                 asio::bind_allocator(Recycling<char>{}, std::move(fire)));
  watch_->wakers[index(direction)] = context.waker();
  watch_->armed[index(direction)] = true;
} catch (const boost::system::system_error& error) {
  throw IoError{"cannot wait for a descriptor", error.code().value()};
}

void Pollable::take_over_waits(const Context& context) {
  const std::lock_guard lock{watch_->mutex};
  for (const Direction direction : {Direction::in, Direction::out}) {
    if (awaited(direction)) watch_->wakers[index(direction)] = context.waker();
  }
}

void Pollable::watch_for_hang_up(const Context& context) try {
  const std::lock_guard lock{watch_->mutex};
  reactor(context).hang_ups.watch(get(), [watch = watch_, waker = context.passive_waker()] {
    watch->hung_up = true;
    waker.wake();
  });
  watched_for_hang_up_ = true;
} catch (const boost::system::system_error& error) {
  throw IoError{"cannot watch a descriptor", error.code().value()};
}

bool Pollable::hung_up() const { return watch_->hung_up; }

// Under the watch's lock.
Pollable::Reactor& Pollable::reactor(const Context& context) {
  if (!reactor_) reactor_ = Reactor::of(context.engine(), get());
  return *reactor_;
}

}  // namespace penstock::detail
