#pragma once

#include <penstock/remote/node.hpp>

#include <gmock/gmock.h>
#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "support/stream_test.hpp"

namespace penstock::remote {

using testing::AllOf;
using testing::HasSubstr;

/// Offers what the tests call:
///   source "count"(int first, int last), "endless", "idle" (never emits), "running" (runs of these)
///   flow   "double", "whose" (the port of the node), "echo" (of `Bytes`)
///          "q5" (on event time: the first step of that Nexmark query)
///   sink   "sum"
void offer_samples(Node& node);

/// Starts this program again, with these `NAME=value` in its environment, and `report` as its descriptor 3
/// unless that is negative.
pid_t start_again(std::vector<std::string> settings, int report = -1);

/// A node in a process of its own, which offers the samples.
class PeerProcess {
 public:
  /// `certificates` is a folder as `Certificates` makes it.
  explicit PeerProcess(int port = 0, const std::string& certificates = "");
  PeerProcess(const PeerProcess&) = delete;
  PeerProcess& operator=(const PeerProcess&) = delete;
  ~PeerProcess() { kill(); }

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  void signal(int number) const;
  void kill();

 private:
  pid_t pid_ = 0;
  int port_ = 0;
};

/// Long enough for a busy machine to get round to a heartbeat, and short enough to wait for.
inline constexpr Duration short_deadline = 800ms;

int port_of(const std::string& address);
Ints numbers(int first, int last, int step = 1);
Future<Ints> start(Runtime& rt, const Source<int>& source);
/// The message of the `E` that `future` fails with, or else what went differently.
template <class E, class T>
std::string failure(const Future<T>& future) {
  if (!future.wait_for(20s)) return "it did not end";
  return holds<E>(future.error()) ? describe(future.error()) : "it ended otherwise";
}
/// The message of what `action` throws.
std::string thrown_by(const std::function<void()>& action);
/// Asks `condition` until it holds, for 20 s at most.
bool comes_true(const std::function<bool()>& condition);

class RemoteTest : public testing::Test {
 protected:
  Ints collect(const Source<int>& source) { return start(rt, source).get(); }
  /// How many runs of "endless" and "idle" the node at `address` has.
  int running(const std::string& address) { return collect(client.source<int>(address, "running")).at(0); }
  /// Starts `source`, and returns once it has emitted.
  Future<void> under_way(const Source<int>& source);

  CapturedLog log;
  Runtime rt{{.threads = 2}};
  Node client{rt};
};

}  // namespace penstock::remote
