#pragma once

#include <penstock/core/feed.hpp>
#include <penstock/core/inner.hpp>

#include <utility>

namespace penstock::detail {

/// A flow that runs inside a stage: push into `feed`, and poll `inner`.
template <class In, class Flw>
struct InnerFlow {
  static_assert(std::same_as<MaterializedOf<Flw, In>, NotUsed>,
                "a flow that runs inside an operator cannot have a materialized value; call drop_value()");

  Feed<In> feed;
  Inner<decltype(std::declval<FeedSource<In>>().via(std::declval<Flw>()))> inner;

  void open(const Context& context, const Flw& flow) {
    inner.open(context, feed.open().via(flow), AtShutdown::cut_short);  // for any other source in it
    feed.start(context);
  }
  [[nodiscard]] bool is_open() const { return inner.is_open(); }
};

}  // namespace penstock::detail
