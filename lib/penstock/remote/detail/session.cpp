#include <penstock/remote/detail/session.hpp>

#include <penstock/core/log.hpp>
#include <penstock/remote/codec.hpp>
#include <penstock/remote/errors.hpp>

#include <algorithm>

namespace penstock::remote::detail {
namespace {

using std::chrono::milliseconds;

// CAF's buffers have no bound, so they get this much and a frame, and then no more until it is written.
constexpr std::size_t bytes_in_a_round = 512 << 10;
constexpr int beats_in_a_silence = 8;

std::uint32_t in_ms(Duration time) { return static_cast<std::uint32_t>(time / milliseconds{1}); }

}  // namespace

Session::Session(Host& host, Line& line, bool serving)
    : host_(host), line_(line), serving_(serving), peer_(line.socket().peer().text()) {
  const Duration deadline = host_.options().deadlines.connect;
  line_.socket().after(deadline, [&socket = line_.socket(), deadline] {
    socket.close((socket.connected() ? "no handshake within " : "no connection within ") +
                 std::to_string(in_ms(deadline)) + " ms");
  });
}

void Session::greet() {
  const NodeOptions& options = host_.options();
  send({0, Hello{.frame_limit = static_cast<std::uint32_t>(options.limits.frame.value),
                 .silence_ms = in_ms(options.deadlines.silence)}});
}

void Session::meet(const Hello& hello) {
  if (frame_limit_ || !mismatch_.empty()) malformed("it greets twice");
  if (serving_) greet();
  if (hello.version != protocol_version) {
    mismatch_ = "it speaks version " + std::to_string(hello.version) +
                " of the protocol, and this node version " + std::to_string(protocol_version);
    // A server leaves the closing to the client or the deadline, so that its own greeting gets there.
    if (!serving_) line_.socket().close(mismatch_);
    return;
  }
  const NodeOptions& options = host_.options();
  frame_limit_ = std::min<std::size_t>(hello.frame_limit, options.limits.frame.value);
  for (const auto& [id, stream] : streams_) stream->limit_frames(*frame_limit_);
  beat_ = std::min<Duration>(milliseconds{hello.silence_ms}, options.deadlines.silence) / beats_in_a_silence;
  watch();
  flush();
}

// Counts beats rather than read a clock, so that a node which was itself held up blames nobody.
void Session::watch() {
  const Duration limit = host_.options().deadlines.silence;
  silent_for_ = line_.socket().heard() ? Duration::zero() : silent_for_ + beat_;
  if (silent_for_ >= limit) return line_.socket().close("silent for " + std::to_string(in_ms(limit)) + " ms");
  if (unwritten_ == 0) send({0, Ping{}});
  line_.socket().after(beat_, [this] { watch(); });
}

void Session::received(Bytes bytes) {
  Frame frame = decode_frame(std::move(bytes));
  if (const Hello* hello = std::get_if<Hello>(&frame.body)) return meet(*hello);
  if (!frame_limit_) malformed("it did not greet");
  if (std::holds_alternative<Ping>(frame.body)) return;
  if (Open* request = std::get_if<Open>(&frame.body)) return open(frame.stream, std::move(*request));
  // Frames for a stream that is over may still have been on their way.
  const auto found = streams_.find(frame.stream);
  if (found == streams_.end()) return;
  found->second->receive(std::move(frame));
  if (found->second->over()) streams_.erase(found);  // at once, since the next frame may need its place
}

void Session::open(StreamId id, Open request) {
  if (!serving_ || id <= last_id_) malformed("it opens a stream out of turn");
  last_id_ = id;
  try {
    if (streams_.size() >= host_.options().limits.streams.value) {
      throw std::invalid_argument{"the limit of " + std::to_string(streams_.size()) +
                                  " streams on a connection is reached"};
    }
    adopt(id, host_.serve(std::move(request), peer_));
  } catch (const std::invalid_argument& refusal) {
    send({id, End{Status::refused, std::string{refusal.what()}.substr(0, least_frame_limit / 2)}});
  }
}

void Session::adopt(StreamId id, const std::shared_ptr<Stream>& stream) {
  stream->id = id;
  stream->session = weak_from_this();
  if (frame_limit_) stream->limit_frames(*frame_limit_);
  streams_.emplace(id, stream);
}

void Session::attend(std::shared_ptr<Stream> stream) {
  if (stream->id == 0) adopt(++last_id_, stream);
  turns_.push(std::move(stream));
  flush();
}

void Session::flush() {
  while (frame_limit_ && !turns_.empty() && unwritten_ < bytes_in_a_round) {
    std::shared_ptr<Stream> stream = turns_.pop();
    const Stream::Left left = stream->collect(frames_);
    if (left == Stream::Left::over) streams_.erase(stream->id);
    if (left == Stream::Left::more) turns_.push(std::move(stream));
    for (Parcel& frame : frames_) {
      unwritten_ += frame.size();
      line_.send(std::move(frame));
    }
    frames_.clear();
  }
}

void Session::drained() {
  unwritten_ = 0;
  flush();
}

void Session::lost(const std::string& cause) {
  const auto running = [](const auto& entry) { return !entry.second->finished(); };
  std::string why = mismatch_.empty() ? cause : mismatch_;
  if (!serving_) {
    host_.forget(peer_);
    if (!frame_limit_ && why.ends_with("the connection was closed")) {
      why += " in the handshake (it may be at its limit of connections, or not trust this node: see its log)";
    }
  } else if (!frame_limit_ || std::ranges::any_of(streams_, running) || !cause.ends_with(" was closed")) {
    penstock::detail::log_message((frame_limit_ ? "lost " : "refused ") + peer_ + ": " + why);
  }
  for (const auto& [id, stream] : streams_) stream->lose(std::make_exception_ptr(PeerLost{peer_, why}));
}

}  // namespace penstock::remote::detail
