#pragma once

// The stages that files need beyond those of all carriers of bytes.

#include <penstock/core/stages/byte_channel.hpp>

#include <filesystem>

namespace penstock::detail {

/// Is called inside `run`, for what cannot wait until the stream has started.
using OpenReaderEarly = std::function<std::unique_ptr<ByteReader>(Engine&)>;

struct FollowBytes : ReadBytes<AtShutdown::complete> {
  OpenReaderEarly open_early;

  void materialize(Materializer& materializer) { reader = open_early(materializer.engine()); }
  void start(Context& /*context*/) {}
};

/// A writer that treats a `Bytes::heading` differently from other elements.
class HeadedWriter : public ByteWriter {
 public:
  virtual void next_is_heading() = 0;
};

using OpenHeadedWriter = std::function<std::unique_ptr<HeadedWriter>(Context&)>;

template <ByteChunk In>
struct WriteHeadedBytes : WriteBytes<In> {
  explicit WriteHeadedBytes(OpenHeadedWriter opener) : WriteBytes<In>({}), open_headed(std::move(opener)) {}
  OpenHeadedWriter open_headed;
  HeadedWriter* writer = nullptr;

  void start(Context& context) {
    std::unique_ptr<HeadedWriter> opened = open_headed(context);
    writer = opened.get();
    this->outgoing.open(std::move(opened));
  }
  Ack push(In&& element, auto& next) {
    if constexpr (std::same_as<In, Bytes>) {
      if (element.is_heading() && !element.empty()) writer->next_is_heading();
    }
    return WriteBytes<In>::push(std::move(element), next);
  }
};

template <class In>
struct ToPath : Stage<In, std::filesystem::path> {
  Ack push(In&& name, auto& next) { return next.push(std::filesystem::path{name.view()}); }
};

}  // namespace penstock::detail
