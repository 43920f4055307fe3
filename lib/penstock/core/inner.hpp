#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/protocol/bare_inner.hpp>
#include <penstock/core/protocol/linked_inner.hpp>

#include <type_traits>

namespace penstock {

/// A source that runs inside a stage, in the stage's island, and emits while it is polled.
/// Poll it in every `ready`, with or without demand: its wakes and timers arrive that way.
/// It may be moved until it has started. A copy is empty.
///
///     Mat  prepare(Materializer&, source);  // builds it, in a stage's `materialize`
///     void poll(Ack demand, consumer);      // lets it emit to `consumer`, which answers each element with
///                                           // an `Ack`; what that throws comes out of here
///     void forward(next);                   // lets it emit straight to the stage's downstream
///     bool is_open();                       // it has started, and has not been reset since
///     bool running(), done();               // it is open and has not ended; it has completed or failed
///     const std::exception_ptr& failure();
///     bool woken();                         // it has asked to be polled again, as when the slice ended
///     void reset();                         // stops it, with the cause for which the stage is being stopped
///     bool released(context);               // what it last ran is gone, in other actors and threads too;
///                                           // if not, the stage is woken when it is
template <AnySource Src>
class Inner : public std::conditional_t<detail::CanBeBare<typename Src::Part, void>, detail::BareInner<Src>,
                                        detail::LinkedInner<Src>> {
  using Base = std::conditional_t<detail::CanBeBare<typename Src::Part, void>, detail::BareInner<Src>,
                                  detail::LinkedInner<Src>>;

 public:
  using Base::open;
  using Base::start;

  /// Starts what was prepared. By default shutdown takes its elements to be in flight: it stops only the
  /// sources that have no end of their own.
  void start(const Context& host, AtShutdown policy = AtShutdown::carry_on) {
    Base::start(host, detail::Drain{policy});
  }

  /// Stops what ran here before, then builds and starts `source`, and returns its materialized value.
  PENSTOCK_INLINE MaterializedOf<Src> open(const Context& host, const Src& source,
                                           AtShutdown policy = AtShutdown::carry_on) {
    return Base::open(host, source, detail::Drain{policy});
  }
};

}  // namespace penstock
