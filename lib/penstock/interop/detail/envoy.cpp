#include <penstock/interop/detail/envoy.hpp>

#include <penstock/runtime/detail/caf_compat.hpp>

#include <caf/default_attachable.hpp>
#include <caf/sec.hpp>
#include <caf/system_messages.hpp>

#include <cstdint>
#include <map>
#include <mutex>

namespace penstock::detail {
namespace {

using caf_compat::deliver;
using caf_compat::pointer_to;

}  // namespace

class Envoy::Actor final : public caf_compat::Recipient {
 public:
  Actor(caf::actor_config& config, Handlers handlers)
      : Recipient(config), handlers_(std::make_shared<const Handlers>(std::move(handlers))) {}

  [[nodiscard]] const char* name() const override { return "penstock.envoy"; }

  void receive(const caf::mailbox_element& letter, caf::message content) override {
    if (letter.mid.is_response()) return take_reply(letter.mid, std::move(content));
    if (content.match_elements<caf::down_msg>()) {
      ended_.set(failure("the watched actor has ended", content.get_as<caf::down_msg>(0).reason));
      return;
    }
    std::unique_lock lock{mutex_};
    const auto handlers = handlers_;
    lock.unlock();
    const Reply reply{ctrl(), letter, content};
    if (!handlers) return reply.bounce(caf::sec::request_receiver_down);
    if (!handlers->on_message) return reply.bounce(caf::sec::unexpected_message);
    if (!content.match_elements<caf::exit_msg>()) return handlers->on_message(std::move(content), reply);
    const caf::error& reason = content.get_as<caf::exit_msg>(0).reason;
    handlers->on_exit(is_normal(reason) ? nullptr : failure("the stream's actor was told to exit", reason));
  }

  Request request(const caf::actor& to, caf::message content) {
    std::unique_lock lock{mutex_};
    const std::uint64_t number = ++requests_;
    Future<caf::message> reply = pending_[number].future();
    lock.unlock();
    deliver(pointer_to(to), std::move(content), ctrl(), caf::make_message_id(number));
    return {number, std::move(reply)};
  }

  void give_up(const Request& request, const std::exception_ptr& error) {
    std::unique_lock lock{mutex_};
    const auto entry = pending_.extract(request.number);
    lock.unlock();
    if (entry) entry.mapped().fail(error);
  }

  Future<std::exception_ptr> watch(const caf::actor& watched) {
    watched_ = watched;
    watched->attach(caf::default_attachable::make_monitor(watched.address(), address()));
    return ended_.future();
  }

  void end() {
    if (const caf::actor watched = std::move(watched_)) {
      watched->detach(caf::default_attachable::observe_token{address(), caf::default_attachable::monitor});
    }
    ended_.set(nullptr);
    std::unique_lock lock{mutex_};
    const auto handlers = std::move(handlers_);
    const auto unanswered = std::exchange(pending_, {});
    lock.unlock();
    cleanup(caf::error{}, nullptr);
  }

 private:
  void take_reply(caf::message_id id, caf::message content) {
    std::unique_lock lock{mutex_};
    const auto entry = pending_.extract(id.request_id().integer_value());
    lock.unlock();
    if (!entry) return;
    if (content.match_elements<caf::error>() && content.get_as<caf::error>(0)) {
      entry.mapped().fail(failure("the request to an actor failed", content.get_as<caf::error>(0)));
    } else {
      entry.mapped().set(std::move(content));
    }
  }

  std::exception_ptr failure(const std::string& what, const caf::error& reason) {
    const std::string why = is_normal(reason) ? "" : ": " + caf_compat::text_of(reason, home_system());
    return std::make_exception_ptr(ActorError{what + why, is_normal(reason) ? caf::error{} : reason});
  }

  std::mutex mutex_;
  std::shared_ptr<const Handlers> handlers_;  // null once it has ended
  std::map<std::uint64_t, Promise<caf::message>> pending_;
  std::uint64_t requests_ = 0;
  caf::actor watched_;
  Promise<std::exception_ptr> ended_;
};

Envoy::Envoy(caf::actor_system& system, Handlers handlers)
    : handle_(caf::actor_cast<caf::actor>(caf_compat::make_actor<Actor>(system, std::move(handlers)))) {}

Envoy::~Envoy() {
  if (handle_) actor().end();
}

Envoy::Actor& Envoy::actor() const {
  return *static_cast<Actor*>(caf::actor_cast<caf::abstract_actor*>(handle_));
}

Envoy::Request Envoy::request(const caf::actor& to, caf::message content) const {
  return actor().request(to, std::move(content));
}

void Envoy::give_up(const Request& request, const std::exception_ptr& error) const {
  actor().give_up(request, error);
}

Future<std::exception_ptr> Envoy::watch(const caf::actor& watched) const { return actor().watch(watched); }

caf::actor_system& system_of(const caf::actor& actor) { return actor.home_system(); }

void send_anonymously(const caf::actor& to, caf::message content) {
  deliver(pointer_to(to), std::move(content));
}

}  // namespace penstock::detail
