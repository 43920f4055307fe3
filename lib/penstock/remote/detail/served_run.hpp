#pragma once

#include <penstock/core/checkpoint/save.hpp>
#include <penstock/core/materializer.hpp>
#include <penstock/remote/detail/routes.hpp>

#include <string>

namespace penstock::remote::detail {

/// Runs an offered blueprint as its client has asked: restored and saved, or with a report of its state.
class ServedRun {
 public:
  ServedRun(Engine& engine, const Served& served, bool takes_input);

  auto operator()(const auto& stream) {
    auto value = stream.run_in(materializer_, true);
    launch();
    return value;
  }

 private:
  void launch();

  const Served& served_;
  Report report_;
  penstock::detail::ShardPlace shard_;
  Materializer materializer_;
};

}  // namespace penstock::remote::detail
