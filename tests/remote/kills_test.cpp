// Kills the processes of a job at random moments. PENSTOCK_KILLS says how often.
#include <penstock/durable/checkpoints.hpp>
#include <penstock/hot/on_event_time.hpp>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <sstream>
#include <thread>

#include "nodes.hpp"

namespace penstock::remote::kills_test {
namespace {

namespace fs = std::filesystem;

constexpr int event_count = 3000;

/// Its last digit is its key, and the rest its time in seconds, which is up to 3 s out of order.
int event_at(int index) {
  const auto scrambled = static_cast<int>((static_cast<unsigned>(index) * 2'654'435'761U) >> 16U);
  return 10 * (index / 8 + scrambled % 4) + scrambled / 4 % 10;
}
int key_of(int event) { return event % 10; }
std::chrono::seconds time_of(int event) { return event / 10 * 1s; }

/// Writes a line for each number, and goes back to the save.
struct WriteLines : Stage<int, void> {
  std::string path;
  std::uint64_t size = 0;
  std::shared_ptr<std::ofstream> file{};

  void start(Context& /*context*/) {
    file = std::make_shared<std::ofstream>(path, std::ios::app);
    fs::resize_file(path, size);
    std::ofstream{path + ".began"} << size;
  }
  Ack push(int x, auto& /*next*/) {
    const std::string line = std::to_string(x) + '\n';
    *file << line;
    size += line.size();
    return Ack::more;
  }
  void commit() const { file->flush(); }
  void persist(Archive& archive) { archive(size); }
};

/// Turns this program into the client of the job if it was started as that.
struct ClientMain : testing::Environment {
  void SetUp() override {
    const char* const setting = std::getenv("PENSTOCK_JOB_FOLDER");
    if (setting == nullptr) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    set_log_handler([](std::string_view /*message*/) {});
    const fs::path folder = setting;
    const Workers workers{{std::getenv("PENSTOCK_JOB_FIRST"), std::getenv("PENSTOCK_JOB_SECOND")}};
    Runtime rt{{.threads = 2}};
    const Node node{rt, {.limits = {.window_elements = 64}}};
    const Flow<int, int> counts = flow::by_key(workers, key_of, node.flow<int, int>("recent"));
    const auto job = range(0, event_count) | flow::map([](int index) { return event_at(index); }) |
                     flow::on_event_time(time_of, counts, {.disorder = 3s}) |
                     sink::stage(WriteLines{{}, folder / "output"});
    const std::exception_ptr error = job.run(rt, Checkpoints{folder / "state", {.every = 2ms}}).error();
    if (error && !holds<PeerLost>(error)) std::cerr << describe(error) << '\n';
    std::_Exit(!error ? 0 : holds<PeerLost>(error) ? 1 : 2);
  }
};
const auto* const client_main = testing::AddGlobalTestEnvironment(new ClientMain);

std::multiset<int> windows_by_loop() {
  std::map<int, int> counts;
  for (int index = 0; index < event_count; ++index) {
    const int event = event_at(index);
    for (int i = 1; i <= 3; ++i) ++counts[(event / 20 + i) * 2000 + key_of(event) * 100];
  }
  std::multiset<int> results;
  for (const auto& [window, count] : counts) results.insert(window + count);
  return results;
}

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
  [[nodiscard]] std::string output() const {
    return (std::ostringstream{} << std::ifstream{folder / "output"}.rdbuf()).str();
  }

  const fs::path folder = fs::temp_directory_path() / ("penstock-kills-" + std::to_string(::getpid()));
  std::array<std::optional<PeerProcess>, 2> workers;
};

TEST_F(RemoteKills, AShardedJobWritesWhatAnUnbrokenRunDoes) {
  for (auto& worker : workers) worker.emplace();
  start_afresh();
  const auto began = std::chrono::steady_clock::now();
  ASSERT_TRUE(wait_for(start_client()));
  const Duration whole_run = std::chrono::steady_clock::now() - began;
  const std::string unbroken = output();
  std::istringstream lines{unbroken};
  ASSERT_EQ(std::multiset<int>(std::istream_iterator<int>{lines}, {}), windows_by_loop());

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
      std::size_t size = 0;
      std::ifstream{folder / "output.began"} >> size;
      resumed_halfway += size > 0 && size < unbroken.size() * 9 / 10 ? 1 : 0;
    }
    ASSERT_TRUE(output() == unbroken) << "after " << kills << " kills";
  }
  std::cout << resumed_halfway << " runs began in the middle of the output\n";
  EXPECT_GE(resumed_halfway, wanted / 50);
}

}  // namespace
}  // namespace penstock::remote::kills_test
