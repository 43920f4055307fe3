#pragma once

#include <penstock/core/materializer.hpp>
#include <penstock/guard/keeper.hpp>

#include <memory>

namespace penstock::detail {

/// Keeps a place for `task` in the keeper's queue, while the stream that is being built starts.
/// The place lapses if the task has not been posted once the chains of its island have had their
/// first turn: it had no demand, or its source waits behind another, and must not hold the guard up.
void reserve_for_first_turn(Materializer& materializer, const std::shared_ptr<Keeper>& keeper,
                            const std::shared_ptr<GuardTask>& task);

}  // namespace penstock::detail
