#pragma once

#include <penstock/core/channel/ledger.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/operator.hpp>

#include <memory>
#include <optional>
#include <typeindex>
#include <vector>

namespace penstock::detail {

class Topics;

/// One subscription, shared by its stage and its topic.
struct TopicListener {
  virtual ~TopicListener() = default;
  /// Puts a copy of the offered event at the end of the backlog.
  virtual void keep_offered() = 0;

  /// Pushes the offered event straight downstream. Legal while `link` has demand and there is no backlog.
  void (*push_offered)(TopicListener& self) = nullptr;
  LinkBase* link = nullptr;  ///< null unless its island drives its chain, and has asked it

  Chain* chain = nullptr;  ///< null once the stage has ended
  const Run* run = nullptr;
  Waker waker;
  const void* offered = nullptr;
  std::size_t backlog = 0;
  std::uint64_t kept = 0;  ///< in all
  Ledger ledger;
  bool listed_as_behind = false;
  std::optional<std::exception_ptr> ending;
};

using Topic = std::vector<std::shared_ptr<TopicListener>>;

/// `Topics::join`, for a program that need not compile the rest of `Topics`.
void join_topic(Topics& topics, std::type_index type, std::shared_ptr<TopicListener> listener,
                Context& context);

/// Emits the events of one type.
template <class T>
class FromTopic : public Stage<void, T> {
 public:
  static constexpr bool relays = true;

  FromTopic(const Engine* playback, Topics* topics) : playback_(playback), topics_(topics) {}

  void materialize(Materializer& materializer) const {
    if (&materializer.engine().lasting() == playback_) return;
    throw Error{"a query on Playback::get must run on that playback: write query.run(playback)"};
  }
  void start(Context& context) { join_topic(*topics_, typeid(T), listener_, context); }
  void persist(Archive& archive) {
    archive.elements(listener_->waiting);
    if (archive.restoring()) listener_->kept = listener_->backlog = listener_->waiting.size();
  }
  void end(const std::exception_ptr& /*cause*/) {
    listener_->chain = nullptr;
    listener_->link = nullptr;
    listener_->backlog = 0;
    listener_->waiting.clear();
  }

  Ack ready(auto& next) {
    Listener& self = *listener_;
    if (self.link == nullptr && self.chain != nullptr && self.chain->depth == 0) open_door(next.link());
    while (self.backlog != 0) {
      if (!next.wants() || !next.context().keep_going()) return Ack::pause;
      --self.backlog;
      next.push(self.waiting.pop());
    }
    if (self.offered != nullptr && next.wants()) {
      next.push(T(*static_cast<const T*>(std::exchange(self.offered, nullptr))));
    }
    return self.ending ? next.fail(*self.ending) : Ack::pause;
  }

 private:
  template <class OwnLink>
  void open_door(OwnLink& link) {
    listener_->link = &link;
    listener_->push_offered = [](TopicListener& self) {
      const T& event = *static_cast<const T*>(std::exchange(self.offered, nullptr));
      static_cast<OwnLink*>(self.link)->reenter([&](auto& next) {
        push_wanted(next, T(event));
        return Ack::pause;
      });
    };
  }

  struct Listener final : TopicListener {
    void keep_offered() override {
      waiting.push(*static_cast<const T*>(offered));
      ++kept;
      if (ledger.add(waiting.back())) ledger.book(kept);
    }
    Fifo<T> waiting;
  };

  const Engine* playback_;
  Topics* topics_;
  std::shared_ptr<Listener> listener_ = std::make_shared<Listener>();
};

}  // namespace penstock::detail
