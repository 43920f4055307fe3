#pragma once

// Sinks that hand their elements to a `Feed`, and leave the result to whatever reads that.

#include <penstock/core/feed.hpp>
#include <penstock/core/operator.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace penstock::detail {

/// The end of a sink that has no future of its own.
struct NoResultPart {
  static constexpr bool inlet = true;
  static constexpr bool outlet = false;

  template <class In>
  struct On : Gives<void, NotUsed> {};

  struct End : ChainEnd {
    OpenSink open;

    void close(const std::exception_ptr& error) noexcept {
      ChainEnd::close(error);
      open.close(error);
    }
  };

  template <class In>
  End build(Materializer& materializer, ChainEnd /*end*/, std::optional<NotUsed>& value) const {
    value.emplace();
    return {{}, OpenSink{materializer.run()}};
  }
};

template <AnyFlow F>
auto without_result(F flow) {
  return std::move(flow) | Blueprint{NoResultPart{}};
}

/// What a sink answers upstream for the source of `feed`.
template <class T>
Ack demand_of(Feed<T>& feed, auto& next) {
  const Ack wish = feed.ready();
  return wish == Ack::stop ? next.fail(feed.cause()) : wish;
}

/// Feeds a source in another run.
template <class In>
struct IntoFeed : Stage<In, void> {
  static constexpr bool keeps_elements = true;

  Feed<In> feed{};

  IntoFeed() = default;
  explicit IntoFeed(std::unique_ptr<Feed<In>> opened) : feed(std::move(*opened)) {}

  FeedSource<In> open() {
    FeedSource<In> source = feed.open();
    feed.line()->span_runs();
    return source;
  }

  void start(Context& context) { feed.start(context); }
  Ack ready(auto& next) { return demand_of(feed, next); }
  Ack push(In&& element, auto& next) {
    feed.push(std::move(element));
    return ready(next);
  }
  void complete(auto& /*next*/) { feed.close(nullptr); }
  void fail(const std::exception_ptr& error, auto& /*next*/) { feed.close(error); }

  static std::size_t backlog() { return 0; }
};

template <class In>
struct IntoOwnFeed : IntoFeed<In> {
  IntoOwnFeed() : IntoFeed<In>() {}
  FeedSource<In> materialize(Materializer& /*materializer*/) { return this->open(); }
};

/// A sink whose materialized value is a source of its elements.
inline auto sink_into_source(const Label& label) { return without_result(flow::make<IntoOwnFeed>(label)); }

}  // namespace penstock::detail
