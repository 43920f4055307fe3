#pragma once

#include <penstock/hot/detail/hub.hpp>

#include <exception>
#include <memory>

namespace penstock::detail {

/// A stream's right to write to a hub.
class HubFeeder {
 public:
  enum Role : bool { one_of_many, ends_the_hub };

  HubFeeder(std::shared_ptr<AnyHub> hub, Role role);
  HubFeeder(const HubFeeder&) = delete;
  HubFeeder& operator=(const HubFeeder&) = delete;
  ~HubFeeder();

  /// `more` if there is room, `stop` if there never will be. The stage is woken when that changes.
  Ack ready(const Context& context);
  /// Why `ready` answered `stop`.
  [[nodiscard]] std::exception_ptr refusal() const;
  /// The stream has ended with `cause`, or has completed if that is null.
  void end(const std::exception_ptr& cause);

 private:
  std::shared_ptr<AnyHub> hub_;
  Role role_;
  bool feeding_ = false;
  bool watching_ = false;  // for the hub to close
  bool waiting_ = false;   // for room
  Sleepers::Place room_;
  Sleepers::Place closing_;
};

/// How a stream has ended, given what its last stage was told: shutdown may have cut it short.
std::exception_ptr true_ending(const Context& context, const std::exception_ptr& cause);

}  // namespace penstock::detail
