#pragma once

#include <penstock/inspect/detail/counted.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace penstock {

/// Is given to the function that runs a stream of a `Service`.
class Watch {
 public:
  using Appoint = std::function<std::shared_ptr<detail::survey::Surveyor>()>;

  explicit Watch(Appoint appoint) : appoint_(std::move(appoint)) {}

  /// The same stream, with counts between its stages for the service's metrics and page. Its stages stay
  /// fused. Those inside an erased part or a graph are drawn, but not counted.
  template <inspect::WholeStream B>
  [[nodiscard]] auto operator()(const B& stream) const {
    namespace survey = detail::survey;
    using Mat = MaterializedOf<B>;
    Runnable<Mat> counted = Blueprint{survey::reshape(stream.part(), survey::AddCount{})};
    return Blueprint{survey::Surveyed<Mat>{std::move(counted), appoint_}};
  }

 private:
  Appoint appoint_;
};

}  // namespace penstock
