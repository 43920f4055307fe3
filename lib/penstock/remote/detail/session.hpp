#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/remote/detail/middleman.hpp>
#include <penstock/remote/detail/stream.hpp>

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace penstock::remote::detail {

/// The streams on one connection, with its greeting and its deadlines. It lives on the node's thread.
class Session final : public Line::Party, public std::enable_shared_from_this<Session> {
 public:
  /// What a session needs of its node.
  class Host {
   public:
    [[nodiscard]] virtual const NodeOptions& options() const = 0;
    /// Starts a stream for a client, or throws `std::invalid_argument` with why not.
    virtual std::shared_ptr<Stream> serve(Open request, const std::string& client) = 0;
    /// A session that it had made for calls has ended.
    virtual void forget(const std::string& address) = 0;

   protected:
    ~Host() = default;
  };

  Session(Host& host, Line& line, bool serving);

  /// Takes a new stream, or one of its own that has something to send.
  void attend(std::shared_ptr<Stream> stream);

  void linked() override { greet(); }
  void received(Bytes bytes) override;
  void drained() override;
  void lost(const std::string& cause) override;

 private:
  void flush();
  void greet();
  void meet(const Hello& hello);
  void watch();
  void open(StreamId id, Open request);
  void adopt(StreamId id, const std::shared_ptr<Stream>& stream);
  void send(const Frame& frame) { line_.send({encode_frame(frame)}); }

  Host& host_;
  Line& line_;
  const bool serving_;
  const std::string peer_;
  std::optional<std::size_t> frame_limit_;  // once both have greeted
  std::string mismatch_;

  Duration beat_{};
  Duration silent_for_{};

  std::unordered_map<StreamId, std::shared_ptr<Stream>> streams_;
  StreamId last_id_ = 0;
  Fifo<std::shared_ptr<Stream>> turns_;
  std::vector<Parcel> frames_;  // only for `flush`, which keeps its room
  std::size_t unwritten_ = 0;
};

}  // namespace penstock::remote::detail
