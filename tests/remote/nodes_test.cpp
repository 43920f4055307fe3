// What nodes.hpp declares, and a test that a peer process serves.
#include "nodes.hpp"

#include <penstock/remote/detail/address.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "../../examples/nexmark/queries.hpp"
#include "certificates.hpp"

namespace penstock::remote {
namespace {

constexpr int report_descriptor = 3;

/// Turns this program into a peer if it was started as one.
struct PeerMain : testing::Environment {
  void SetUp() override {
    const char* const port = std::getenv("PENSTOCK_PEER_PORT");
    if (port == nullptr) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    set_log_handler([](std::string_view /*message*/) {});
    NodeOptions options{.port = std::stoi(port)};
    if (const std::string folder = std::getenv("PENSTOCK_PEER_TLS"); !folder.empty()) {
      options.tls = Certificates::tls_in(folder, "server");
    }
    Runtime rt{{.threads = 1}};
    Node node{rt, options};
    offer_samples(node);
    const int bound = port_of(node.address());
    if (::write(report_descriptor, &bound, sizeof bound) < 0) std::_Exit(1);
    for (;;) ::pause();
  }
};
const auto* const peer_main = testing::AddGlobalTestEnvironment(new PeerMain);

/// Emits zeros, or nothing, and holds a share of `token` while it runs.
struct Counted : Stage<void, int> {
  std::weak_ptr<int> token;
  bool emits = false;
  std::shared_ptr<int> share{};

  void start(Context& /*context*/) { share = token.lock(); }
  Ack ready(auto& next) { return emits && next.wants() ? next.push(0) : Ack::pause; }
};

}  // namespace

void offer_samples(Node& node) {
  const auto token = std::make_shared<int>();
  node.offer("count", [](int first, int last) { return range(first, last); });
  node.offer("endless", Source<int>{source::stage(Counted{{}, token, true})});
  node.offer("idle", Source<int>{source::stage(Counted{{}, token, false})});
  node.offer("running", [token] { return ints({static_cast<int>(token.use_count()) - 1}); });
  node.offer("double", Flow<int, int>{flow::map([](int x) { return 2 * x; })});
  node.offer("whose", Flow<int, int>{flow::map([port = port_of(node.address())](int) { return port; })});
  node.offer("echo", Flow<Bytes, Bytes>{flow::map([](Bytes bytes) { return bytes; })});
  node.offer("q5", Flow<nexmark::Bid, nexmark::Row>{nexmark::q5()});
  node.offer("sum", Sink<int, Future<int>>{sink::fold(0, std::plus{})});
}

pid_t start_again(std::vector<std::string> settings, int report) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (report >= 0) posix_spawn_file_actions_adddup2(&actions, report, report_descriptor);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  std::string program = "/proc/self/exe";
  std::vector<char*> environment;
  environment.reserve(settings.size());
  for (std::string& setting : settings) environment.push_back(setting.data());
  for (char** setting = environ; *setting != nullptr; ++setting) environment.push_back(*setting);
  environment.push_back(nullptr);
  const std::array<char*, 2> arguments{program.data(), nullptr};
  pid_t pid = 0;
  const int failed =
      ::posix_spawn(&pid, program.c_str(), &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (failed != 0) throw Error{"cannot start this program again"};
  return pid;
}

PeerProcess::PeerProcess(int port, const std::string& certificates) {
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) throw Error{"cannot make a pipe"};
  pid_ = start_again({"PENSTOCK_PEER_PORT=" + std::to_string(port), "PENSTOCK_PEER_TLS=" + certificates},
                     pipe[1]);
  ::close(pipe[1]);
  const bool listens = ::read(pipe[0], &port_, sizeof port_) == sizeof port_;
  ::close(pipe[0]);
  if (!listens) throw Error{"the peer did not start"};
}

void PeerProcess::signal(int number) const {
  if (pid_ > 0) ::kill(pid_, number);
}

void PeerProcess::kill() {
  signal(SIGKILL);
  if (pid_ > 0) ::waitpid(std::exchange(pid_, 0), nullptr, 0);
}

int port_of(const std::string& address) { return detail::Address::parse(address).port; }

Ints numbers(int first, int last, int step) {
  Ints all;
  for (int x = first; x < last; x += step) all.push_back(x);
  return all;
}

Future<Ints> start(Runtime& rt, const Source<int>& source) { return (source | sink::to_vector()).run(rt); }

std::string thrown_by(const std::function<void()>& action) {
  try {
    action();
    return "nothing was thrown";
  } catch (const std::exception& error) {
    return error.what();
  }
}

bool comes_true(const std::function<bool()>& condition) {
  for (const auto end = std::chrono::steady_clock::now() + 20s; !condition(); std::this_thread::yield()) {
    if (std::chrono::steady_clock::now() > end) return false;
  }
  return true;
}

Future<void> RemoteTest::under_way(const Source<int>& source) {
  const Promise<void> emitted;
  Future<void> done = (source | sink::for_each([emitted](int) { emitted.set(); })).run(rt);
  EXPECT_TRUE(emitted.future().wait_for(20s));
  return done;
}

TEST_F(RemoteTest, AnotherProcessServesSourcesFlowsAndSinks) {
  const PeerProcess peer;
  const Source<int> doubled = client.source<int>(peer.address(), "count", 0, 40'000) |
                              client.flow<int, int>(peer.address(), "double");
  EXPECT_EQ(collect(doubled), numbers(0, 80'000, 2));
  EXPECT_EQ((doubled | client.sink<int, int>(peer.address(), "sum")).run(rt).get(), 40'000 * 39'999);
}

}  // namespace penstock::remote
