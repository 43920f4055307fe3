#pragma once

#include <penstock/service/service.hpp>

#include <gmock/gmock.h>

#include <cstdlib>
#include <future>
#include <string>

#include "support/stream_test.hpp"

namespace penstock {

/// A service that runs on a thread of the test's.
class ServiceTest : public testing::Test {
 protected:
  explicit ServiceTest(const ServiceOptions& options = {.grace = 30s}) : service(rt, options) {
    ::unsetenv("NOTIFY_SOCKET");
    ::unsetenv("WATCHDOG_USEC");
  }

  void TearDown() override {
    if (status_.valid()) finish();
  }

  void start() {
    status_ = std::async(std::launch::async, [this] { return service.run(); });
  }
  int exit_status() { return status_.get(); }
  int finish() {
    service.stop();
    return exit_status();
  }

  CapturedLog log;
  Runtime rt{{.threads = 2}};
  Service service;

 private:
  std::future<int> status_;
};

}  // namespace penstock
