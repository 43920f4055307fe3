#pragma once

#include <penstock/io/file.hpp>
#include <support/byte_streams.hpp>
#include <support/scratch.hpp>

#include <sys/resource.h>

namespace penstock::files {

namespace fs = std::filesystem;
using FileSink = Sink<Bytes, Future<std::uint64_t>>;

/// The count of bytes, or the message of the failure.
inline std::string written(Engine& engine, const Source<Bytes>& source, const FileSink& sink) {
  const auto done = (source | sink).run(engine);
  return done.error() ? describe(done.error()) : std::to_string(done.get());
}

/// Lowers one of the process's limits while it exists.
class Limit {
 public:
  Limit(int resource, rlim_t value) : resource_(resource) {
    EXPECT_EQ(::getrlimit(resource, &usual_), 0);
    const rlimit lowered{value, usual_.rlim_max};
    EXPECT_EQ(::setrlimit(resource, &lowered), 0);
  }
  ~Limit() { ::setrlimit(resource_, &usual_); }

 private:
  int resource_;
  rlimit usual_{};
};

}  // namespace penstock::files
