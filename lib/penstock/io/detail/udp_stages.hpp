#pragma once

#include <penstock/core/bytes.hpp>
#include <penstock/core/stage.hpp>
#include <penstock/io/endpoint.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

namespace penstock::udp {
struct SendOptions;
}

namespace penstock::detail {

class UdpPort;

/// Where messages go. No call blocks, and a failure is thrown.
template <class Message>
class MessageWriter {
 public:
  virtual ~MessageWriter() = default;
  /// Whether it is done with `message`. If not, it has the stage woken to offer that again.
  virtual bool write(const Message& message, Context& context) = 0;
  [[nodiscard]] virtual std::uint64_t sent() const = 0;
};

template <class Message>
using OpenMessageWriter = std::function<std::unique_ptr<MessageWriter<Message>>()>;

/// Writes each element as one message, and at the end emits how many were sent.
template <class In, class Message>
struct WriteMessages : Stage<In, std::uint64_t> {
  static constexpr bool stateless = true;

  explicit WriteMessages(OpenMessageWriter<Message> opener) : open(std::move(opener)) {}
  OpenMessageWriter<Message> open;
  std::unique_ptr<MessageWriter<Message>> writer;
  std::optional<In> waiting;
  bool ended = false;

  void start(Context& /*context*/) { writer = open(); }
  Ack push(In&& element, auto& next) {
    if (writer->write(element, next.context())) return Ack::more;
    waiting.emplace(std::move(element));
    return Ack::pause;
  }
  void complete(auto& /*next*/) { ended = true; }
  [[nodiscard]] bool holding() const { return waiting || ended; }
  Ack ready(auto& next) {
    if (waiting && !writer->write(*waiting, next.context())) return Ack::pause;
    waiting.reset();
    if (!ended) return Ack::more;
    next.push(writer->sent());
    return Ack::stop;
  }
};

template <ByteChunk In>
struct SendDatagrams : WriteMessages<In, std::string_view> {
  using WriteMessages<In, std::string_view>::WriteMessages;
};

template <class In, bool Aloud>
auto needs(Generic<SendDatagrams>* /*stage*/) {
  PENSTOCK_NEED_BYTES("a UDP sink", In)
  return Met{};
}

OpenMessageWriter<std::string_view> udp_writer(const tcp::Endpoint& peer, const udp::SendOptions& options);

}  // namespace penstock::detail
