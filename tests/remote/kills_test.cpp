// Kills the processes of a job at random moments. PENSTOCK_KILLS says how often.
#include <penstock/durable/checkpoints.hpp>
#include <penstock/flow/do_on_next.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/hot/on_event_time.hpp>
#include <penstock/io/file.hpp>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <random>
#include <sstream>
#include <thread>

#include "../../examples/nexmark/loops.hpp"
#include "../../examples/nexmark/queries.hpp"
#include "nodes.hpp"

namespace penstock::remote::kills_test {
namespace {

namespace fs = std::filesystem;

using nexmark::Bid;
using nexmark::Row;

/// A sample of the bids of a minute.
std::vector<Bid> bids() {
  std::vector<nexmark::Event> events;
  for (nexmark::Id index = 0; index < 600'000; index += 199) events.push_back(nexmark::event_at(index));
  return nexmark::only<Bid>(events);
}

Bytes line_of(const Row& row) {
  return Bytes{std::to_string(row.a) + ' ' + std::to_string(row.b) + ' ' + std::to_string(row.c) + '\n'};
}

/// Turns this program into the client of the job if it was started as that.
struct ClientMain : testing::Environment {
  void SetUp() override {
    const char* const setting = std::getenv("PENSTOCK_JOB_FOLDER");
    if (setting == nullptr) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    set_log_handler([](std::string_view message) {
      if (message.starts_with("cannot save")) std::cerr << message << '\n', std::_Exit(3);
    });
    const fs::path folder = setting;
    const Workers workers{{std::getenv("PENSTOCK_JOB_FIRST"), std::getenv("PENSTOCK_JOB_SECOND")}};
    Runtime rt{{.threads = 2}};
    const Node node{rt, {.limits = {.window_elements = 64}}};
    bool has_begun = false;
    const auto note_first = flow::do_on_next([&](const Bid& bid) {
      if (!std::exchange(has_begun, true)) std::ofstream{folder / "began"} << bid.time.count();
    });
    const Sink<Row> all_counts = (flow::map(line_of) | file::write(folder / "counts")).drop_value();
    const Flow<Bid, Row> q5 = flow::by_key(workers, &Bid::auction, node.flow<Bid, Row>("q5")) |
                              flow::also_to(all_counts) | nexmark::best_by(&Row::c);
    const auto job = source::from(bids()) | note_first |
                     flow::on_event_time(&Bid::time, q5, {.disorder = nexmark::disorder}) |
                     flow::map(line_of) | file::write(folder / "output");
    const std::exception_ptr error =
        job.run(rt, Checkpoints{folder / "state", {.every = 2ms, .patience = 30s}}).error();
    if (error && !holds<PeerLost>(error)) std::cerr << describe(error) << '\n';
    std::_Exit(!error ? 0 : holds<PeerLost>(error) ? 1 : 2);
  }
};
const auto* const client_main = testing::AddGlobalTestEnvironment(new ClientMain);

class RemoteKills : public testing::Test {
 protected:
  ~RemoteKills() override { fs::remove_all(folder); }

  void start_afresh() const {
    fs::remove_all(folder);
    fs::create_directories(folder);
  }
  [[nodiscard]] pid_t start_client() const {
    return start_again({"PENSTOCK_JOB_FOLDER=" + folder.string(),
                        "PENSTOCK_JOB_FIRST=" + workers[0]->address(),
                        "PENSTOCK_JOB_SECOND=" + workers[1]->address()});
  }
  /// Returns whether the job is done.
  static bool wait_for(pid_t client) {
    int status = 0;
    ::waitpid(client, &status, 0);
    EXPECT_TRUE(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) <= 1) << status;
    return status == 0;
  }
  [[nodiscard]] std::string text_of(const char* file) const {
    return (std::ostringstream{} << std::ifstream{folder / file}.rdbuf()).str();
  }

  const fs::path folder = fs::temp_directory_path() / ("penstock-kills-" + std::to_string(::getpid()));
  std::array<std::optional<PeerProcess>, 2> workers;
};

TEST_F(RemoteKills, ShardedQ5WritesWhatAnUnbrokenRunDoes) {
  for (auto& worker : workers) worker.emplace();
  start_afresh();
  const auto began = std::chrono::steady_clock::now();
  ASSERT_TRUE(wait_for(start_client()));
  const Duration whole_run = std::chrono::steady_clock::now() - began;
  const std::vector<Bid> all = bids();
  std::string answer;
  for (const Row& row : nexmark::loop::q5(all)) answer += line_of(row).view();
  ASSERT_EQ(text_of("output"), answer);
  const std::string counts = text_of("counts");
  ASSERT_GT(counts.size(), answer.size());

  const char* const setting = std::getenv("PENSTOCK_KILLS");
  const int wanted = setting != nullptr ? std::stoi(setting) : 6;
  std::mt19937 random{1};
  int resumed_halfway = 0;
  for (int kills = 0; kills < wanted && !HasFailure();) {
    start_afresh();
    for (bool is_done = false; !is_done && !HasFailure();) {
      const pid_t client = start_client();
      if (kills < wanted) {
        std::this_thread::sleep_for(whole_run * (random() % 700) / 1000);  // to the moment of the kill
        const std::size_t victim = random() % 4;
        victim < workers.size() ? void(workers.at(victim).emplace()) : void(::kill(client, SIGKILL));
      }
      is_done = wait_for(client);
      kills += is_done ? 0 : 1;
      nexmark::Id first_time = 0;
      std::ifstream{folder / "began"} >> first_time;
      resumed_halfway += nexmark::Ms{first_time} > all.front().time + nexmark::length ? 1 : 0;
    }
    ASSERT_EQ(text_of("output"), answer) << "after " << kills << " kills";
    ASSERT_TRUE(text_of("counts") == counts) << "after " << kills << " kills";
  }
  std::cout << resumed_halfway << " runs began in the middle of the input\n";
  EXPECT_GE(resumed_halfway, wanted / 50);
}

}  // namespace
}  // namespace penstock::remote::kills_test
