#pragma once

// From the bytes of a log, in either format and gzipped or not, to its requests.

#include <penstock/format/apache.hpp>
#include <penstock/format/gzip.hpp>
#include <penstock/format/w3c.hpp>
#include <penstock/penstock.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <string>

struct Request {
  std::chrono::sys_time<penstock::Duration> time;
  int status;
  penstock::Bytes path;  // a slice of the log, with no query string
};

/// A W3C log begins with a directive, and an Apache log has none.
class RequestParser {
 public:
  explicit RequestParser(const std::optional<penstock::format::LogFormat>& layout) {
    if (layout) apache_ = penstock::format::ApacheParser{*layout};
  }

  std::optional<Request> operator()(penstock::Bytes line, const penstock::format::Place& place) {
    if (is_w3c_ || line.view().starts_with('#')) {
      is_w3c_ = is_w3c_ || line.view().starts_with("#Fields:");
      const auto entry = w3c_(line, place);
      if (!entry) return std::nullopt;
      const auto stem = entry->find("cs-uri-stem");
      return Request{entry->time, entry->number<int>("sc-status"),
                     path_in(line, stem ? *stem : (*entry)["cs-uri"])};
    }
    const auto entry = apache_(std::move(line), place);
    if (!entry) return std::nullopt;
    return Request{entry->time, entry->status,
                   path_in(entry->line, entry->target.empty() ? entry->request : entry->target)};
  }

  void persist(penstock::Archive& archive) {
    archive(is_w3c_);
    w3c_.persist(archive);
  }

 private:
  static penstock::Bytes path_in(const penstock::Bytes& line, std::string_view target) {
    const std::string_view path = target.substr(0, target.find('?'));
    // A W3C entry with doubled quotes has its own copy of the line, and a layout may have no target.
    const bool within =
        std::less_equal{}(line.begin(), path.begin()) && std::less{}(path.begin(), line.end());
    if (!within) return penstock::Bytes::copy_of(path);
    return line.slice(static_cast<std::size_t>(path.data() - line.data()), path.size());
  }

  penstock::format::W3cParser w3c_;
  penstock::format::ApacheParser apache_;
  bool is_w3c_ = false;
};

inline penstock::Flow<penstock::Bytes, penstock::Bytes> unzipped(const std::string& name) {
  using namespace penstock;
  return compression::gunzip() | flow::map_error<CompressionError>([name](const CompressionError& error) {
           return CompressionError{name + ": " + error.what()};
         });
}

/// It looks at the first bytes to see whether they are gzipped.
inline penstock::Flow<penstock::Bytes, Request> requests(
    const penstock::format::Options& options, const std::optional<penstock::format::LogFormat>& layout = {}) {
  using namespace penstock;
  const auto unzip_if_zipped = [name = options.name](const std::vector<Bytes>& first) -> Flow<Bytes, Bytes> {
    Flow<Bytes, Bytes> whole = flow::prepend(source::from(first));
    if (first.empty() || !first[0].view().starts_with('\x1F')) return whole;
    return whole | unzipped(name);
  };
  return flow::flat_map_prefix(1, unzip_if_zipped).drop_value() |
         format::parse_lines(RequestParser{layout}, options);
}
