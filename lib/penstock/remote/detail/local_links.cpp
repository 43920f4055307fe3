#include <penstock/remote/detail/local_links.hpp>

namespace penstock::remote::detail {

void LocalLinks::join(const std::shared_ptr<Stream>& client, const std::shared_ptr<Stream>& server,
                      std::size_t frame_limit) {
  client->id = server->id = 1;
  server->limit_frames(frame_limit);
  other_ends_.insert({{client, server}, {server, client}});
  carry(server);
  carry(client);
}

void LocalLinks::carry(const std::shared_ptr<Stream>& from) {
  const auto found = other_ends_.find(from);
  if (found == other_ends_.end()) return;
  const std::shared_ptr<Stream> to = found->second;
  std::vector<Parcel> frames;
  Stream::Left left = Stream::Left::more;
  while (left == Stream::Left::more) left = from->collect(frames);
  for (Parcel& parcel : frames) {
    Frame frame = decode_frame(Bytes{std::move(parcel).joined()});
    if (!std::holds_alternative<Open>(frame.body)) to->receive(std::move(frame));
  }
  if (left != Stream::Left::over) return;
  other_ends_.erase(from);
  other_ends_.erase(to);
}

}  // namespace penstock::remote::detail
