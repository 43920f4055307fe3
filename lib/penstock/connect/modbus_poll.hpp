#pragma once

#include <penstock/connect/modbus_client.hpp>
#include <penstock/guard/guard.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace penstock::modbus {

namespace detail {
class SharedPolls;
}

/// What a poll takes its registers for.
enum class Type : unsigned char { uint16, int16, uint32, int32, uint64, int64, float32, float64 };

/// One request that is made again and again.
struct Poll {
  /// Each `Reading` of this poll has it.
  std::string name{};
  /// The address of the device on the bus.
  int unit = 1;
  /// Which of the unit's tables is read.
  Table table = Table::holding_registers;
  /// Of the first register or bit.
  int address = 0;
  Type type = Type::uint16;  ///< of no account for bits
  /// Of the bytes of a value in its registers.
  WordOrder order = WordOrder::abcd;
  int count = 1;  ///< how many values of that type, or bits
  /// The time from one request to the next.
  Duration every = std::chrono::seconds{1};

  bool operator==(const Poll&) const = default;
};

/// The reply to a poll.
struct Reading {
  std::string name;                            ///< of the poll
  std::chrono::system_clock::time_point time;  ///< when the reply came
  double value = 0;                            ///< the first that was read
  Registers registers{};                       ///< all that was read, for `decode`
};

/// The polls of `modbus::poll`. This is a handle, which any thread may use.
class PollList {
 public:
  /// Throws as `replace` does.
  explicit PollList(std::vector<Poll> polls = {});

  /// Has every stream that runs this list go on with `polls`. A reply that has been read, or is on its
  /// way, is still emitted. A poll that is in both lists keeps its schedule. If one of `polls` cannot be
  /// made, it throws `std::invalid_argument` and changes nothing.
  void replace(std::vector<Poll> polls) const;

  /// For `modbus::poll`.
  [[nodiscard]] const std::shared_ptr<detail::SharedPolls>& shared() const { return shared_; }

 private:
  std::shared_ptr<detail::SharedPolls> shared_;
};

/// As the `PollOptions` of a guard.
struct PollListOptions {
  /// The least wait of a poll after a failure. It doubles with each further one.
  Duration backoff = PollOptions{}.backoff;
  /// That wait doubles up to this.
  Duration max_backoff = PollOptions{}.max_backoff;
  /// Of each poll; the higher goes first.
  int priority = PollOptions{}.priority;
  /// Told of a poll that failed or overran. If it throws, the stream fails.
  std::function<void(const Poll&, const PollMiss&)> on_miss{};
};

/// A source of the replies to `polls`. Each poll has a grid and a backoff of its own, as with `Guard::poll`,
/// and those that are due take turns. One is queued at a time, and none without demand, so it holds one
/// reading at most. It completes when the runtime shuts down, or a poll finds the guard closed.
Source<Reading> poll(const Guard<Client>& bus, const PollList& polls, const PollListOptions& options = {},
                     Where where = Where::current());

}  // namespace penstock::modbus
