#include <penstock/remote/detail/frames.hpp>

#include <penstock/remote/codec.hpp>

namespace penstock::remote::detail {
namespace {

enum Kind : std::uint8_t {
  hello,
  ping,
  open,
  data,
  credit,
  end,
  stop,
  ticket,
  detour,
  report,
  watch,
  safe,
  save_request,
  piece,
  kinds
};  // as in `Frame::body`

std::string with_trailer(std::string body, StreamId stream, std::uint32_t count, std::size_t kind) {
  put(body, stream);
  put(body, count);
  put(body, static_cast<std::uint8_t>(kind));
  return body;
}

template <class Body>
Body read_all(const Bytes& bytes) {
  Reader in{bytes};
  Body body = read<Body>(in);
  in.expect_end();
  return body;
}

Hello read_hello(const Bytes& bytes) {
  const auto version = Reader{bytes}.get<std::uint32_t>();
  if (version != protocol_version) return {version};
  const auto greeting = read_all<Hello>(bytes);
  if (greeting.frame_limit < least_frame_limit ||
      std::chrono::milliseconds{greeting.silence_ms} < least_deadline) {
    malformed("its limits are too low");
  }
  return greeting;
}

Open read_open(const Bytes& bytes) {
  auto request = read_all<Open>(bytes);
  if (request.pace > Pace::event_time) malformed("a request is for no known clock");
  if (request.is_saved && (request.gives_ticket || request.takes_ticket))
    malformed("a direct link cannot be saved");
  return request;
}

void check(const End& ending) {
  if (ending.status > Status::save_does_not_fit) malformed("an ending is of no known kind");
}

End read_end(const Bytes& bytes) {
  auto ending = read_all<End>(bytes);
  check(ending);
  return ending;
}

Stop read_stop(const Bytes& bytes) {
  auto leaving = read_all<Stop>(bytes);
  check(leaving.cause);
  return leaving;
}

}  // namespace

std::string encode_frame(const Frame& frame) {
  if (const Data* batch = std::get_if<Data>(&frame.body)) {
    return with_trailer(std::string{batch->elements}, frame.stream, batch->count, data);
  }
  return with_trailer(std::visit([](const auto& body) { return encode(body); }, frame.body), frame.stream, 0,
                      frame.body.index());
}

Parcel encode_data(StreamId stream, std::string start, Bytes rest, std::uint32_t count) {
  if (rest.empty() && start.size() >= long_bytes) rest = Bytes{std::exchange(start, {})};
  return {std::move(start), std::move(rest), with_trailer({}, stream, count, data)};
}

Frame decode_frame(Bytes body) {
  if (body.size() < trailer_size) malformed("a frame is too short");
  Reader trailer{body.slice(body.size() - trailer_size)};
  body.remove_suffix(trailer_size);
  const auto stream = trailer.get<StreamId>();
  const auto count = trailer.get<std::uint32_t>();
  switch (trailer.choice(kinds)) {
    case hello:
      return {stream, read_hello(body)};
    case ping:
      return {stream, read_all<Ping>(body)};
    case open:
      return {stream, read_open(body)};
    case data:
      if (count == 0 || count > body.size()) malformed("a batch does not hold its count");
      return {stream, Data{std::move(body), count}};
    case credit:
      return {stream, read_all<Credit>(body)};
    case end:
      return {stream, read_end(body)};
    case ticket:
      return {stream, read_all<Ticket>(body)};
    case detour:
      return {stream, read_all<Detour>(body)};
    case report:
      return {stream, read_all<Report>(body)};
    case watch:
      return {stream, read_all<Watch>(body)};
    case safe:
      return {stream, read_all<Safe>(body)};
    case save_request:
      return {stream, read_all<SaveRequest>(body)};
    case piece:
      return {stream, read_all<Piece>(body)};
    default:
      return {stream, read_stop(body)};
  }
}

}  // namespace penstock::remote::detail
