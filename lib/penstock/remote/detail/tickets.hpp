#pragma once

#include <penstock/remote/detail/stream.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace penstock::remote::detail {

/// The direct links that a node has given tickets for, until they are claimed. Any thread may use it.
class Tickets {
 public:
  /// Returns a code that cannot be guessed, and that no other node has.
  std::string issue(std::shared_ptr<Stream> link);
  /// The link that has this code, which is then void; null if none has.
  std::shared_ptr<Stream> claim(const std::string& code);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Stream>> links_;
};

}  // namespace penstock::remote::detail
