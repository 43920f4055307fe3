#pragma once

#include <penstock/core/operator.hpp>

#include <csignal>
#include <vector>

namespace penstock::source {

/// Emits the number of each of these signals that the process receives. They are caught from the
/// moment `run` returns until the stream ends; then they act as they did before, so after
/// `sink::first()` a second Ctrl-C ends the process. Every stream that asks for a signal gets it.
/// There may be 64 such streams at once. A forked child is not affected by them.
///
///     [&] {
///       auto caught = (source::signals({SIGUSR1}) | sink::first()).run(rt);
///       std::raise(SIGUSR1);
///       return caught.get() == SIGUSR1 ? "caught" : "missed";
///     }()   // caught
///
/// Emits          each signal, on demand
/// Completes      when the runtime shuts down
/// Holds          as many signals as a pipe holds bytes; the system merges or drops any more
Source<int> signals(std::vector<int> numbers = {SIGINT, SIGTERM}, Where where = Where::current());

}  // namespace penstock::source
