#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/stages/emit.hpp>

#include <cstddef>

namespace penstock::detail {

template <class In>
struct TakeLast : Stage<In, In> {
  std::size_t count;
  Fifo<In> latest{};
  bool completed = false;

  Ack push(In&& element, auto& next) {
    if (count == 0) return next.ready();
    if (latest.size() == count) latest.drop_front();
    latest.push(std::move(element));
    return next.ready();
  }
  void complete(auto& next) { completed = !next.context().cut_short(); }
  [[nodiscard]] bool holding() const { return completed && !latest.empty(); }
  Ack ready(auto& next) { return holding() && next.wants() ? emit_oldest(latest, next) : next.ready(); }

  [[nodiscard]] std::size_t backlog() const { return latest.size(); }
  void persist(Archive& archive) {
    archive.keeps<In>();
    archive.elements(latest);
  }
};

}  // namespace penstock::detail
