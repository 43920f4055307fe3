#include <penstock/core/log.hpp>

#include <penstock/core/errors.hpp>

#include <iostream>
#include <mutex>
#include <string>
#include <utility>

namespace penstock {
namespace {

struct Log {
  std::recursive_mutex mutex;
  LogHandler handler;
};

// Never destroyed: a static Runtime may still log while the program exits.
Log& the_log() {
  static auto* const log = new Log;
  return *log;
}

}  // namespace

LogHandler set_log_handler(LogHandler handler) {
  const std::lock_guard lock{the_log().mutex};
  return std::exchange(the_log().handler, std::move(handler));
}

void detail::log_message(std::string_view message) noexcept try {
  const std::lock_guard lock{the_log().mutex};
  try {
    if (the_log().handler) return the_log().handler(message);
  } catch (...) {
    std::cerr << "penstock: the log handler threw\n";
  }
  std::cerr << "penstock: " + std::string{message} + '\n';
} catch (const std::bad_alloc&) {
  std::cerr << "penstock: " << message << '\n';
}

void detail::log_exception(std::string_view before) noexcept {
  const std::exception_ptr caught = std::current_exception();
  try {
    detail::log_message(std::string{before} + describe(caught));
  } catch (const std::bad_alloc&) {
    detail::log_message(before);
  }
}

}  // namespace penstock
