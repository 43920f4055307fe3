#pragma once

#include <functional>
#include <string_view>

namespace penstock {

using LogHandler = std::function<void(std::string_view)>;

/// Sends Penstock's messages to `handler`, one call at a time, and returns the handler it replaces.
/// An empty handler, the default, writes them to standard error.
LogHandler set_log_handler(LogHandler handler);

namespace detail {

/// Hands one message to the handler.
void log_message(std::string_view message) noexcept;

/// For a catch block: logs `before`, and then what was caught.
void log_exception(std::string_view before) noexcept;
}  // namespace detail

}  // namespace penstock
