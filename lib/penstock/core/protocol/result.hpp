#pragma once

#include <penstock/core/marks/stage_table.hpp>
#include <penstock/core/materializer.hpp>
#include <penstock/core/protocol/views.hpp>
#include <penstock/core/stage.hpp>

#include <optional>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// Why a stream that has completed gives no result: shutdown cut it short, or it was empty.
std::exception_ptr no_result(const Run& run);

/// Counts as one of a run's open sinks until it is closed or destroyed.
class OpenSink {
 public:
  OpenSink() = default;
  explicit OpenSink(Run& run) : run_(&run) { run.open_sink(); }
  OpenSink(OpenSink&& other) noexcept : run_(std::exchange(other.run_, nullptr)) {}
  OpenSink& operator=(OpenSink&& other) noexcept {
    std::swap(run_, other.run_);
    return *this;
  }
  ~OpenSink() { close(nullptr); }

  void close(const std::exception_ptr& error) {
    if (run_ != nullptr) std::exchange(run_, nullptr)->close_sink(error);
  }

 private:
  Run* run_ = nullptr;
};

/// Keeps a sink's result in the saves, once the sink has ended while its run goes on.
void keep_result(SaveTicket& ticket, const AnyStagePointer& result) noexcept;

/// The last link of every sink. It gives the last element that it is pushed to the sink's future.
template <class R>
class Result {
 public:
  explicit Result(Materializer& materializer)
      : promise_(materializer.promise<R>()), open_(materializer.run()) {
    if (materializer.saver != nullptr)
      ticket_ = materializer.enlist({&table, &value_}, {"the result of a sink"});
  }
  Result(Result&&) noexcept = default;
  ~Result() {
    if (chain_ != nullptr && !chain_->ended && chain_->cause) fail(chain_->cause);
  }

  [[nodiscard]] Future<R> future() const { return promise_.future(); }

  void start(Chain& chain) noexcept { chain_ = &chain; }
  static Ack ready() noexcept { return Ack::more; }
  Ack push(auto&& value) noexcept {
    value_.emplace(std::forward<decltype(value)>(value));
    return Ack::more;
  }

  void close(const std::exception_ptr& error) noexcept {
    chain_->ended = true;
    if (error) return fail(error);
    if (chain_->run->cut_short() || (!std::is_void_v<R> && !value_)) return fail(no_result(*chain_->run));
    if (ticket_) keep_result(*ticket_, {&table, &value_});
    open_.close(nullptr);
    if constexpr (std::is_void_v<R>) {
      promise_.set();
    } else {
      promise_.set(std::move(*value_));
    }
  }

 private:
  using Value = std::optional<std::conditional_t<std::is_void_v<R>, Done, R>>;
  static constexpr StageTable table{
      .persist = [](void* value, Archive& archive) { archive.elements(*static_cast<Value*>(value)); }};

  void fail(const std::exception_ptr& error) {
    open_.close(error);
    promise_.fail(error);
  }

  Chain* chain_ = nullptr;
  Promise<R> promise_;
  OpenSink open_;
  Value value_;
  std::shared_ptr<SaveTicket> ticket_;
};

/// The part that ends a sink in a `Result`.
struct ResultPart {
  static constexpr bool inlet = true;
  static constexpr bool outlet = false;

  template <class In>
  struct On {
    using Out = void;
    using Mat = Future<In>;
    static constexpr ViewUse views{.keeps = HoldsView<In>};
  };

  template <class In>
  Result<In> build(Materializer& materializer, ChainEnd /*end*/, std::optional<Future<In>>& value) const {
    materializer.last_boundary.reset();
    if constexpr (HoldsView<In>) materializer.downstream.keeps_views = true;
    Result<In> result{materializer};
    value.emplace(result.future());
    return result;
  }
};

}  // namespace penstock::detail
