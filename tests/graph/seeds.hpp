#pragma once

// PENSTOCK_SEEDS=N runs more seeds, and PENSTOCK_FIRST_SEED=S begins with another.

#include <support/stream_test.hpp>

#include <cstdlib>
#include <functional>
#include <string>

namespace penstock::random_graph {

inline unsigned setting(const char* name, unsigned usual) {
  const char* const text = std::getenv(name);
  return text != nullptr ? static_cast<unsigned>(std::stoul(text)) : usual;
}

inline void for_each_seed(unsigned usual_count, const std::function<void(unsigned)>& play) {
  const unsigned first = setting("PENSTOCK_FIRST_SEED", 1);
  const unsigned count = setting("PENSTOCK_SEEDS", usual_count);
  for (unsigned seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    const CapturedLog quiet;  // the failure of a hub's sink is not read
    play(seed);
  }
}

}  // namespace penstock::random_graph
