#include <penstock/interop/actor_of.hpp>

#include <penstock/guard/detail/loop.hpp>
#include <penstock/interop/detail/reply.hpp>
#include <penstock/runtime/actor_host.hpp>
#include <penstock/runtime/detail/caf_compat.hpp>

#include <caf/actor_cast.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/exit_reason.hpp>
#include <caf/sec.hpp>
#include <caf/system_messages.hpp>

#include <functional>
#include <mutex>

namespace penstock::detail {
namespace {

/// What an actor stands for, until it ends.
struct Principal {
  std::shared_ptr<Outcome> ending;
  std::vector<RequestHandler> handlers{};
  bool cancelled_by_exit = false;
  Subscription to_ending{};
  Subscription to_host{};
};

/// The actor of a guard or of a future. It has no mailbox: a message is dealt with on its sender's thread.
class StandIn final : public caf_compat::Recipient {
 public:
  StandIn(caf::actor_config& config, std::shared_ptr<Principal> principal)
      : Recipient(config), principal_(std::move(principal)) {}

  static StandIn& of(const caf::strong_actor_ptr& actor) { return *static_cast<StandIn*>(actor->get()); }

  [[nodiscard]] const char* name() const override { return "penstock.actor_of"; }

  void receive(const caf::mailbox_element& letter, caf::message content) override {
    if (letter.mid.is_response() || content.match_elements<caf::down_msg>()) return;
    if (content.match_elements<caf::exit_msg>()) return take_exit(content.get_as<caf::exit_msg>(0));

    Reply reply{ctrl(), letter, content};
    const std::shared_ptr<Principal> principal = begin_request();
    if (!principal) return reply.bounce(caf::sec::request_receiver_down);
    const int level = letter.mid.is_urgent_message() ? priority::high : priority::normal;
    queue(principal->handlers, content, level)
        .on_ready([this, reply = std::move(reply)](Future<caf::message> result) {  // `reply` keeps this actor
          answer(reply, std::move(result));
          end_request();
        });
  }

  /// Ends it as its principal has ended.
  void end_after(const std::exception_ptr& failure) {
    if (!holds<Cancelled>(failure)) return end(failure ? error_of(failure) : caf::error{});
    std::unique_lock lock{mutex_};
    caf::error reason = exit_reason_ ? exit_reason_ : caf::error{caf::exit_reason::user_shutdown};
    lock.unlock();
    end(std::move(reason));
  }

 private:
  static Future<caf::message> queue(const std::vector<RequestHandler>& handlers, caf::message& content,
                                    int level) {
    std::exception_ptr failure;
    try {
      for (const RequestHandler& handler : handlers) {
        if (auto result = handler(content, level)) return std::move(*result);
      }
      failure = std::make_exception_ptr(wrong_type("the message", content));
    } catch (...) {
      failure = std::current_exception();
    }
    const Promise<caf::message> refused;
    refused.fail(failure);
    return refused.future();
  }

  static void answer(const Reply& reply, Future<caf::message> result) {
    const std::exception_ptr failure = result.error();
    if (!failure) return reply.send(std::move(result).get());
    if (!holds<Aborted>(failure)) return reply.fail(failure);
    reply.bounce(caf::make_error(caf::sec::request_receiver_down, describe(failure)));
  }

  /// Null if it takes no more messages.
  std::shared_ptr<Principal> begin_request() {
    const std::lock_guard lock{mutex_};
    if (exit_reason_ || !principal_) return nullptr;
    ++unanswered_;
    return principal_;
  }

  void end_request() {
    std::unique_lock lock{mutex_};
    if (--unanswered_ > 0 || !exit_reason_) return;
    lock.unlock();
    obey_exit();
  }

  void take_exit(const caf::exit_msg& exit) {
    std::unique_lock lock{mutex_};
    if (exit_reason_ || !principal_) return;
    if (!is_normal(exit.reason)) exit_reason_ = exit.reason;
    const bool is_due = exit_reason_ && unanswered_ == 0;
    lock.unlock();
    // Linking to an actor that has ended sends the exit under CAF's lock of this one, which these steps need.
    on_a_worker([this, keep = caf::strong_actor_ptr{ctrl()}, source = exit.source, is_due] {
      unlink_from(source);
      if (is_due) obey_exit();
    });
  }

  void obey_exit() {
    std::unique_lock lock{mutex_};
    const auto work =
        principal_ && principal_->cancelled_by_exit ? principal_->ending->producer.lock() : nullptr;
    caf::error reason = exit_reason_;
    lock.unlock();
    work ? work->cancel() : end(std::move(reason));
  }

  void end(caf::error reason) {
    std::unique_lock lock{mutex_};
    std::shared_ptr<Principal> principal = std::move(principal_);
    lock.unlock();
    if (!principal) return;
    principal.reset();
    cleanup(std::move(reason), nullptr);
  }

  void on_a_worker(std::function<void()> step) {
    const caf_compat::LoggerGuard guard;
    home_system().spawn<caf::hidden>([](const std::function<void()>& call) { call(); }, std::move(step));
  }

  std::mutex mutex_;
  std::shared_ptr<Principal> principal_;  // null once it has ended
  std::size_t unanswered_ = 0;
  caf::error exit_reason_;  // empty until it is told to exit
};

/// Calls `f` when `outcome` is ready, unless the subscription has gone by then.
Subscription when_ready(std::shared_ptr<Outcome> outcome, auto f) {
  Callback::Owned callback = Callback::of(std::move(f));
  Subscription subscription{std::move(outcome), callback};
  if (callback) callback->call();
  return subscription;
}

}  // namespace

caf::actor actor_of_guard(const GuardHandle& guard, std::vector<RequestHandler> handlers) {
  const std::shared_ptr<ActorHost> host = guard.host().lock();
  if (!host)
    throw Error{"actor_of needs a guard on a Runtime that still exists (a VirtualRuntime has no actors)"};
  const std::shared_ptr<Outcome> ending = guard.loop()->ending().outcome();
  const auto principal = std::make_shared<Principal>(Principal{ending, std::move(handlers)});
  const caf::strong_actor_ptr actor = caf_compat::make_actor<StandIn>(host->system, principal);
  // As any CAF actor, it ends when nobody can reach it, so the guard must not keep it.
  principal->to_ending = when_ready(ending, [weak = caf::actor_cast<caf::weak_actor_ptr>(actor), ending] {
    if (const caf::strong_actor_ptr alive = weak.lock()) StandIn::of(alive).end_after(ending->error);
  });
  return caf::actor_cast<caf::actor>(actor);
}

caf::actor actor_of_outcome(const Runtime& runtime, const std::shared_ptr<Outcome>& outcome) {
  const std::shared_ptr<ActorHost> host = actor_host_of(runtime).lock();
  const auto principal = std::make_shared<Principal>(Principal{.ending = outcome, .cancelled_by_exit = true});
  const caf::strong_actor_ptr actor = caf_compat::make_actor<StandIn>(host->system, principal);
  principal->to_ending =
      when_ready(outcome, [actor, outcome] { StandIn::of(actor).end_after(outcome->read_error()); });
  principal->to_host = when_ready(host->gone.future().outcome(), [actor] {
    StandIn::of(actor).end_after(failure<Aborted>("the runtime was destroyed before the future was ready"));
  });
  return caf::actor_cast<caf::actor>(actor);
}

}  // namespace penstock::detail
