#include <penstock/connect/modbus_poll.hpp>

#include <penstock/connect/detail/modbus_request.hpp>
#include <penstock/guard/detail/reconnections.hpp>

#include <array>
#include <map>
#include <mutex>
#include <stdexcept>

namespace penstock::modbus {
namespace {

using penstock::detail::GuardHandle;
using penstock::detail::PollSchedule;

struct Layout {
  std::size_t width;
  double (*first_of)(const Registers&, WordOrder);
};

template <Number T>
constexpr Layout layout{width_of<T>, [](const Registers& registers, WordOrder order) {
                          return static_cast<double>(decode<T>(registers, order));
                        }};

Layout layout_of(const Poll& poll) {
  constexpr std::array by_type{layout<std::uint16_t>, layout<std::int16_t>,  layout<std::uint32_t>,
                               layout<std::int32_t>,  layout<std::uint64_t>, layout<std::int64_t>,
                               layout<float>,         layout<double>};
  constexpr Layout bit{1, [](const Registers& bits, WordOrder /*order*/) -> double { return bits.front(); }};
  return detail::holds_bits(poll.table) ? bit : by_type.at(static_cast<std::size_t>(poll.type));
}

detail::Request request_of(const Poll& poll) {
  const auto width = static_cast<std::int64_t>(layout_of(poll).width);
  return detail::Request::to_read(poll.unit, poll.table, poll.address, poll.count * width);
}

struct ReadPoll {
  Reading operator()(Client& bus, Poll poll) const {
    Registers registers =
        bus.read(poll.unit, poll.table, poll.address, static_cast<int>(request_of(poll).count));
    const double value = layout_of(poll).first_of(registers, poll.order);
    return {std::move(poll.name), std::chrono::system_clock::now(), value, std::move(registers)};
  }
};

}  // namespace

class detail::SharedPolls {
 public:
  std::vector<Poll> get() {
    const std::lock_guard lock{mutex_};
    return polls_;
  }
  void set(std::vector<Poll> polls) {
    const std::lock_guard lock{mutex_};
    polls_ = std::move(polls);
    replacements.add();
  }

  penstock::detail::Reconnections replacements;  // a count that stages can watch

 private:
  std::mutex mutex_;
  std::vector<Poll> polls_;
};

namespace {

/// The stage of `modbus::poll`. It takes up a new list only between two polls.
class PollListSource : public Stage<void, Reading> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // a poll that is queued is in flight
  static constexpr bool stateless = true;

  PollListSource(std::shared_ptr<GuardHandle> guard, std::shared_ptr<detail::SharedPolls> list,
                 PollListOptions options)
      : guard_(std::move(guard)),
        list_(std::move(list)),
        options_(std::move(options)),
        tasks_(guard_, {}, {.priority = options_.priority}) {}

  void start(Context& context) {
    tasks_.start(context, true);
    list_->replacements.watch(this, context.waker());
  }
  void end(const std::exception_ptr& /*cause*/) { list_->replacements.forget(this); }

  Ack ready(auto& next) {
    Context& context = next.context();
    const Ack state = penstock::detail::finish_poll(
        tasks_, next, [&]() -> PollSchedule& { return polls_[turn_++]->schedule; });
    if (state != Ack::more) return state;
    if (replacements_ != list_->replacements.count()) take_up_list(context);
    if (next.wants()) post_one_that_is_due(context);
    return Ack::pause;
  }

 private:
  struct Scheduled {
    Scheduled(const Poll& wanted, const PollOptions& options) : poll(wanted), schedule(options) {}
    Scheduled(const Scheduled&) = delete;
    ~Scheduled() { schedule.end(); }

    Poll poll;
    PollSchedule schedule;
  };

  void post_one_that_is_due(Context& context) {
    for (std::size_t looked_at = 0; looked_at < polls_.size(); ++looked_at, ++turn_) {
      turn_ %= polls_.size();
      if (polls_[turn_]->schedule.begin_poll(context)) return tasks_.post(context, Poll{polls_[turn_]->poll});
    }
  }

  void take_up_list(const Context& context) {
    replacements_ = list_->replacements.count();
    const auto key_of = [](const Poll& poll) { return std::tuple{poll.name, poll.unit, poll.address}; };
    std::map<decltype(key_of({})), std::unique_ptr<Scheduled>> earlier;
    for (auto& scheduled : std::exchange(polls_, {})) earlier[key_of(scheduled->poll)].swap(scheduled);
    for (const Poll& poll : list_->get()) {
      std::unique_ptr<Scheduled>& same = earlier[key_of(poll)];
      polls_.push_back(same && same->poll == poll ? std::move(same) : schedule(context, poll));
    }
  }

  [[nodiscard]] std::unique_ptr<Scheduled> schedule(const Context& context, const Poll& poll) const {
    PollOptions own{.every = poll.every, .backoff = options_.backoff, .max_backoff = options_.max_backoff};
    if (options_.on_miss) own.on_miss = [this, poll](const PollMiss& miss) { options_.on_miss(poll, miss); };
    auto scheduled = std::make_unique<Scheduled>(poll, own);
    scheduled->schedule.start(context, guard_);
    return scheduled;
  }

  std::shared_ptr<GuardHandle> guard_;
  std::shared_ptr<detail::SharedPolls> list_;
  PollListOptions options_;
  penstock::detail::StreamTasks<Client, ReadPoll, Poll> tasks_;
  std::vector<std::unique_ptr<Scheduled>> polls_;
  std::size_t turn_ = 0;            // the poll that is queued, or else the one to look at next
  std::uint64_t replacements_ = 0;  // as of `polls_`
};

}  // namespace

PollList::PollList(std::vector<Poll> polls) : shared_(std::make_shared<detail::SharedPolls>()) {
  replace(std::move(polls));
}

void PollList::replace(std::vector<Poll> polls) const {
  for (const Poll& poll : polls) {
    try {
      require(poll.every > Duration::zero(), "`every` must be above zero");
      request_of(poll);
    } catch (const std::invalid_argument& fault) {
      throw std::invalid_argument{"the poll \"" + poll.name + "\" is refused: " + fault.what()};
    }
  }
  shared_->set(std::move(polls));
}

Source<Reading> poll(const Guard<Client>& bus, const PollList& polls, const PollListOptions& options,
                     Where where) {
  const PollSchedule checked{{.backoff = options.backoff, .max_backoff = options.max_backoff}};
  return source::make<PollListSource>({"modbus::poll", where}, bus.handle(), polls.shared(), options);
}

}  // namespace penstock::modbus
