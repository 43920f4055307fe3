#pragma once

#include <penstock/core/clock.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

namespace penstock::detail {

struct DirectoryEvent {
  enum Kind : unsigned char {
    created,
    moved_from,
    moved_to,
    deleted,
    closed,      ///< by someone who could write to it
    changed,     ///< its owner or mode; or, with no name, what `watch_for_write` asked for
    overflowed,  ///< events were lost
  };

  Kind kind;
  std::uint32_t cookie = 0;  ///< the same for both halves of a rename
  std::string name{};        ///< such as `app.log`, or `old/app.log.1`
};

/// Tells what happens to the names in a directory, in order, by inotify. A user may have only 128 instances
/// of that, so all watches of a process share one, and one thread, for as long as any of them exists.
class DirectoryWatch {
 public:
  /// `due` is false if it is called only because there are events.
  using Callback = std::function<void(bool due)>;

  DirectoryWatch();
  DirectoryWatch(const DirectoryWatch&) = delete;
  DirectoryWatch& operator=(const DirectoryWatch&) = delete;
  /// Waits for a callback in progress.
  ~DirectoryWatch();

  /// Has the shared thread call `callback` when there are events, and at intervals of `every`.
  void start(Duration every, Callback callback);
  /// Watches `directory` and up to 32 folders in it, in place of any others.
  std::error_code watch(const std::string& directory);
  /// Asks for one event at the next write to a file.
  void watch_for_write(const std::string& path);
  /// The events up to this moment that have not been taken.
  std::vector<DirectoryEvent> take();

 private:
  struct Client;
  class Inotify;

  std::shared_ptr<Inotify> inotify_;
  std::shared_ptr<Client> client_;
};

}  // namespace penstock::detail
