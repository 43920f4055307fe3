#pragma once

#include <penstock/core/protocol/link_base.hpp>
#include <penstock/core/support/intrusive_list.hpp>
#include <penstock/core/support/one_copy.hpp>

#include <exception>
#include <memory>

namespace penstock::detail {

class AnyEdge;

/// Whether what `remains` stands for has gone. If not, the stage is woken when it has.
bool has_gone(std::weak_ptr<Remains>& remains, const Context& context);

/// The chain of an inner source, as far as it does not depend on types. It runs inside a stage, its host.
class HostedChain : public Chain, public Listed<HostedChain> {
 public:
  void wake() noexcept override {
    woken_ = true;
    if (outer_ != nullptr) outer_->wake();
  }
  [[nodiscard]] Chain* host() const final { return outer_; }
  std::shared_ptr<Remains> remains() final;

  virtual void list_in(IslandState& island) const = 0;
  [[nodiscard]] const Context* host_stage() const { return host_stage_; }

  /// The link of its host, if that takes its elements at any time.
  LinkBase* gate = nullptr;
  /// The edge that it begins with, if it does.
  AnyEdge* edge = nullptr;

 protected:
  HostedChain() { attended = false; }
  /// Legal before it is attached.
  HostedChain(HostedChain&& other) noexcept : HostedChain() { remains_ = std::move(other.remains_); }
  ~HostedChain() = default;

  void attach(const Context& context, Drain own_drain);
  /// Before its links go, and after.
  void begin_detaching();
  void detach();

  void throw_if_consumer_did() {
    if (thrown_) rethrow();
  }

  // What is rare is kept out of line, so that the call for each element needs no frame.
  [[gnu::cold]] Ack consumer_threw() noexcept;
  [[gnu::cold]] Ack consumer_stopped() noexcept;
  [[noreturn, gnu::cold]] void rethrow();

  Chain* outer_ = nullptr;
  const Context* host_stage_ = nullptr;
  std::exception_ptr failure_;
  std::exception_ptr thrown_;  // by the host, on an element
  std::weak_ptr<Remains> left_behind_;
  Ack demand_ = Ack::pause;
  bool woken_ = false;
};

/// Lets an element into a chain from outside its polls. It comes first to a link that takes arrivals, and may
/// go on into that chain's host, and so on outwards. So each of those links must have demand, and must not be
/// on the stack, nor any that is downstream of it. Meanwhile they count as being on the stack.
class Entry {
 public:
  /// Calls `push` and returns true, if the element may go in at `link`, which is of `chain`.
  PENSTOCK_INLINE static bool through(LinkBase& link, Chain& chain, auto push) {
    const std::uint16_t before = chain.active;
    if (!admits(link, chain) || depth_ == deepest) [[unlikely]] {
      return false;
    }
    const bool is_nested = !chain.attended;
    if (!likely(!is_nested) && !enter_hosts(chain)) return false;
    ++depth_;
    chain.active = before | link.bit();
    push();
    chain.active = before;
    --depth_;
    if (is_nested) [[unlikely]] {
      leave_hosts(chain);
    }
    return true;
  }

  [[nodiscard]] static bool is_inside() { return depth_ != 0; }

 private:  // Links further down have lower bits.
  PENSTOCK_INLINE static bool admits(LinkBase& link, const Chain& chain) {
    return likely(link.demand() == Ack::more) && likely((chain.active & (2U * link.bit() - 1)) == 0);
  }
  static bool enter_hosts(Chain& chain) noexcept;
  static void leave_hosts(Chain& chain) noexcept;

  static constexpr unsigned deepest = 32;  // entries inside one another, so that the stack stays bounded
  PENSTOCK_ONE_COPY static inline constinit thread_local unsigned depth_ = 0;
};

}  // namespace penstock::detail
