#pragma once

#include <penstock/core/future.hpp>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <memory>
#include <utility>

namespace penstock {

namespace detail {

/// `executor` in a form that keeps its context's `run` from returning.
auto kept_busy(const auto& executor) {
  return boost::asio::prefer(executor, boost::asio::execution::outstanding_work.tracked);
}

}  // namespace detail

/// An Asio operation that completes, on the handler's executor, once `future` is ready. The handler
/// takes no arguments. Asio's terminal cancellation cancels the future, and still waits for its end,
/// unless no work is behind it.
template <class T, boost::asio::completion_token_for<void()> Token>
auto async_wait(const Future<T>& future, Token&& token) {
  const auto begin = [](auto handler, Future<T> watched) {
    const Future<T> awaited = std::move(watched).cancellable();
    if (auto slot = boost::asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
      slot.assign([weak = std::weak_ptr{awaited.outcome()}](boost::asio::cancellation_type type) {
        const auto outcome = weak.lock();  // the slot outlasts the wait, and the run may too
        const auto work = outcome && !outcome->ready() ? outcome->producer.lock() : nullptr;
        if (work && !!(type & boost::asio::cancellation_type::terminal)) work->cancel();
      });
    }
    auto executor = detail::kept_busy(boost::asio::get_associated_executor(handler));
    awaited.on_ready([executor, resume = std::move(handler)](const Future<T>& /*ready*/) mutable {
      boost::asio::post(executor, std::move(resume));
    });
  };
  return boost::asio::async_initiate<Token, void()>(begin, token, future);
}

/// For an Asio coroutine: `co_await as_awaitable(future)` gives the value or throws the failure, and
/// goes on in the coroutine's own executor.
template <class T>
boost::asio::awaitable<T> as_awaitable(Future<T> future) {
  co_await async_wait(future, boost::asio::use_awaitable);
  co_return std::move(future).get();
}

}  // namespace penstock
