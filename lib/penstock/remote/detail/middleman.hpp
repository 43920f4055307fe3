#pragma once

// Frames between nodes, carried by CAF's middleman. But for the constructor and the destructor,
// everything here is for the middleman's thread.

#include <penstock/remote/detail/frames.hpp>
#include <penstock/remote/detail/sockets.hpp>

#include <functional>
#include <memory>
#include <string>

namespace penstock::remote::detail {

struct Dialect;

/// A connection to another node.
class Line {
 public:
  /// Whoever talks over a line. No call comes from within a call to the line.
  class Party {
   public:
    virtual ~Party() = default;
    /// For the side that called: frames can be sent. The other side can once it has received one.
    virtual void linked() = 0;
    /// Throws `Malformed` to close the line.
    virtual void received(Bytes frame) = 0;
    /// What was sent has been written to the socket.
    virtual void drained() = 0;
    /// The last call, after every frame that arrived. The line is then gone.
    virtual void lost(const std::string& cause) = 0;
  };

  virtual void send(Parcel frame) = 0;
  virtual Socket& socket() = 0;

 protected:
  ~Line() = default;
};

/// An actor system with the middleman, which runs `Sockets` on its thread.
class Middleman {
 public:
  using PartyFor = std::function<std::shared_ptr<Line::Party>(Line&)>;

  /// `answer` is asked for the party of each connection that is accepted.
  Middleman(Sockets& sockets, const Limits& limits, PartyFor answer);
  Middleman(const Middleman&) = delete;
  Middleman& operator=(const Middleman&) = delete;
  /// Closes every line, and waits for the thread.
  ~Middleman();

  /// That of the CAF which this was built with.
  static const Dialect& dialect();

  void call(const Address& address, const PartyFor& party_for);
  /// `Socket::verify_again`, for every line.
  void verify_again();

 private:
  struct System;
  std::unique_ptr<System> system_;
};

}  // namespace penstock::remote::detail
