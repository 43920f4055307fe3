#pragma once

#include <penstock/core/protocol/link_base.hpp>
#include <penstock/core/support/intrusive_list.hpp>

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

/// Lets an element into a chain from outside its polls, at a link that takes arrivals. The element may go on
/// into the chain's host, and so on outwards. So each of those links must have demand, and must not be on the
/// stack, nor any that is downstream of it. While this lives they count as being on the stack.
class Entry {
 public:
  PENSTOCK_INLINE explicit Entry(LinkBase& link) {
    if (depth_ == deepest) return;
    for (LinkBase* at = &link;;) {
      Chain& chain = at->chain();
      if (!is_free(*at)) return;
      if (chain.attended) break;
      at = static_cast<HostedChain&>(chain).gate;
      if (at == nullptr || at->demand() != Ack::more) return;
    }
    link_ = &link;
    ++depth_;
    toggle();
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  PENSTOCK_INLINE ~Entry() {
    if (link_ == nullptr) return;
    toggle();
    --depth_;
  }

  /// Whether the element may go in.
  explicit operator bool() const { return link_ != nullptr; }

  /// Links further down have lower bits.
  PENSTOCK_INLINE static bool is_free(const LinkBase& link) {
    const unsigned active = link.chain().active;
    return link.bit() != 0 && (active & (2U * link.bit() - 1)) == 0;
  }

 private:
  PENSTOCK_INLINE void toggle() const {
    for (const LinkBase* at = link_;; at = static_cast<HostedChain&>(at->chain()).gate) {
      at->chain().active ^= at->bit();
      if (at->chain().attended) return;
    }
  }

  static constexpr unsigned deepest = 32;  // entries inside one another, so that the stack stays bounded
  static inline constinit thread_local unsigned depth_ = 0;

  const LinkBase* link_ = nullptr;
};

}  // namespace penstock::detail
