// Runs a file of pipelines, each with the outcome that it has on Apache Pekko, fused and with a
// boundary between all stages.
#include <penstock/core/log.hpp>
#include <penstock/flow/identity.hpp>
#include <penstock/remote/node.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/testkit/virtual_runtime.hpp>

#include <charconv>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "check.hpp"
#include "spec.hpp"

namespace conformance {
namespace {

constexpr const char* usage =
    "usage: conformance FILE [--shuffles N | --remote]\n"
    "  --shuffles N   also runs each case on one thread, with its actors in N random orders\n"
    "  --remote       sends what each source emits to another node and back";

struct Options {
  std::string path;
  std::uint64_t shuffles = 0;
  bool remote = false;
};

Options read_options(const std::vector<std::string>& arguments) {
  if (arguments.size() == 1) return {arguments[0]};
  if (arguments.size() == 2 && arguments[1] == "--remote") return {.path = arguments[0], .remote = true};
  if (arguments.size() != 3 || arguments[1] != "--shuffles") throw BadInput{usage};
  Options options{arguments[0]};
  const char* const end = arguments[2].data() + arguments[2].size();
  const auto [stop, error] = std::from_chars(arguments[2].data(), end, options.shuffles);
  if (error != std::errc{} || stop != end) throw BadInput{usage};
  return options;
}

std::ostream& report(const Case& one) {
  std::cout << "line " << one.line;
  if (one.spec.has("id")) std::cout << ", case " << one.spec["id"].json();
  return std::cout;
}

bool passes_on(penstock::Engine& engine, const Case& one, const Flow& hop, const std::string& manner) {
  bool passed = true;
  for (const bool cut : {false, true}) {
    const auto mismatch = find_mismatch(engine, one.spec, cut, hop);
    if (!mismatch) continue;
    report(one) << (cut ? ", with boundaries" : ", fused") << manner << ": " << *mismatch << std::endl;
    passed = false;
  }
  return passed;
}

bool passes(penstock::Runtime& rt, const Case& one, const Flow& hop, std::uint64_t shuffles) {
  try {
    bool passed = passes_on(rt, one, hop, "");
    for (std::uint64_t seed = 1; passed && seed <= shuffles; ++seed) {
      penstock::testkit::VirtualRuntime shuffled{{.shuffle = seed}};
      passed = passes_on(shuffled, one, hop, ", shuffle " + std::to_string(seed));
    }
    return passed;
  } catch (const std::exception& error) {
    report(one) << " cannot be run: " << error.what() << std::endl;
    return false;
  }
}

int run(const Options& options) {
  const std::vector<Case> cases = read_cases(options.path);
  penstock::set_log_handler([](std::string_view /*message*/) {});  // many cases leave a failure unread
  penstock::Runtime rt;
  Flow hop = penstock::flow::identity();
  std::optional<penstock::remote::Node> server;
  std::optional<penstock::remote::Node> client;
  if (options.remote) {
    server.emplace(rt, penstock::remote::NodeOptions{.port = 0}).offer("hop", hop);
    hop = client.emplace(rt).flow<Number, Number>(server->address(), "hop");
  }
  std::size_t failed = 0;
  for (const Case& one : cases) failed += passes(rt, one, hop, options.shuffles) ? 0 : 1;
  std::cout << cases.size() - failed << " passed, " << failed << " failed" << std::endl;
  return failed == 0 ? 0 : 1;
}

}  // namespace
}  // namespace conformance

int main(int argc, char** argv) {
  try {
    return conformance::run(conformance::read_options({argv + 1, argv + argc}));
  } catch (const conformance::BadInput& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
