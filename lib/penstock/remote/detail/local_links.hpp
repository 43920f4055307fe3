#pragma once

#include <penstock/remote/detail/stream.hpp>

#include <map>
#include <memory>

namespace penstock::remote::detail {

/// Stands in for a session where both ends of a direct link are on one node, so that the node need not
/// reach or admit itself. It lives on the node's thread.
class LocalLinks {
 public:
  void join(const std::shared_ptr<Stream>& client, const std::shared_ptr<Stream>& server,
            std::size_t frame_limit);
  /// Hands what `from` has to send to its other end. It does nothing for any other stream.
  void carry(const std::shared_ptr<Stream>& from);

 private:
  std::map<std::shared_ptr<Stream>, std::shared_ptr<Stream>> other_ends_;
};

}  // namespace penstock::remote::detail
