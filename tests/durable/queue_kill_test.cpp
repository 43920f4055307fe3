// Kills a process that writes to a queue and reads it. PENSTOCK_KILLS says how many times.
#include <penstock/durable/disk_queue.hpp>

#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <random>
#include <thread>

#include "durable.hpp"

namespace penstock::queue_kill_test {
namespace {

/// What the processes have been told. It is in memory that they share, so a kill does not touch it.
struct Ledger {
  static constexpr int size = 1 << 22;

  std::atomic<int> offered;
  std::atomic<int> steps;
  std::array<std::atomic<bool>, size> accepted;
  std::array<std::atomic<bool>, size> delivered;
};

const DiskQueueOptions options{.max_bytes = 16 << 10};

Future<void> deliver(Runtime& rt, const Source<int>& source, Ledger& ledger) {
  const auto note = [&ledger](int number) { ledger.delivered.at(number) = true; };
  return (source.async() | sink::for_each(note)).run(rt);
}

[[noreturn]] void serve(const std::string& folder, Ledger& ledger) try {
  set_log_handler([](std::string_view /*about a write that was cut off*/) {});
  Runtime rt{{.threads = 2}};
  ++ledger.steps;
  const DiskQueue<int> queue{rt, folder, options};
  const Future<void> delivering = deliver(rt, queue.source(), ledger);
  while (!delivering.ready() && queue.counts().damaged == 0) {
    std::vector<std::pair<int, Future<Offer>>> offers;
    for (int left = 1 + ledger.steps * 37 % 150; left > 0; --left) {
      const int number = ledger.offered++;
      offers.emplace_back(number, queue.offer(number));
    }
    for (const auto& [number, answer] : offers) ledger.accepted.at(number) = answer.get() == Offer::accepted;
    ++ledger.steps;
  }
  std::_Exit(1);
} catch (...) {
  std::_Exit(2);
}

TEST(DiskQueueKills, LoseNothingThatWasAccepted) {
  const char* const asked = std::getenv("PENSTOCK_KILLS");
  const Scratch scratch;
  const std::string folder = scratch / "spool";
  void* const shared =
      ::mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Ledger& ledger = *static_cast<Ledger*>(shared);

  std::mt19937 random{1};
  for (int kills = asked != nullptr ? std::stoi(asked) : 20; kills > 0; --kills) {
    const int first_step = ledger.steps + 1;
    const int last_step = first_step + static_cast<int>(random() % 4);
    const pid_t child = ::fork();
    if (child == 0) serve(folder, ledger);
    int status = 0;
    while (ledger.steps < last_step) {
      ASSERT_EQ(::waitpid(child, &status, WNOHANG), 0) << "it ended by itself, with status " << status;
      std::this_thread::yield();
    }
    if (ledger.steps > first_step) {  // so it has opened the queue
      EXPECT_THAT(message_of<IoError>([&] { detail::Folder::lock(folder); }), HasSubstr("in use"));
    }
    std::this_thread::sleep_for(std::chrono::microseconds{random() % 3000});  // to a random moment
    ::kill(child, SIGKILL);
    ::waitpid(child, &status, 0);
    ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << status;
  }

  const CapturedLog log;
  Runtime rt;
  const DiskQueue<int> queue{rt, folder, options};
  deliver(rt, queue.source() | flow::take(queue.counts().elements), ledger).get();
  EXPECT_EQ(queue.counts().damaged, 0U);
  int accepted = 0;
  for (int number = 0; number < ledger.offered; ++number) {
    ASSERT_TRUE(ledger.delivered.at(number) || !ledger.accepted.at(number)) << number << " is lost";
    accepted += ledger.accepted.at(number) ? 1 : 0;
  }
  EXPECT_GT(accepted, 1000) << "which is more than the queue holds";
  ::munmap(shared, sizeof(Ledger));
}

}  // namespace
}  // namespace penstock::queue_kill_test
