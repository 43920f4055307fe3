#pragma once

// A source and a sink for Kafka. A program that uses them links penstock::kafka, and with it librdkafka.

#include <penstock/connect/monitor.hpp>
#include <penstock/core/operator.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace penstock::kafka {

using Time = std::chrono::sys_time<std::chrono::milliseconds>;

struct Header {
  std::string name{};
  std::string value{};

  friend bool operator==(const Header&, const Header&) = default;
};

struct Record {
  /// Where a sink writes it, or a source has read it.
  std::string topic{};
  std::string key{};  ///< chooses the partition; an empty key is none
  /// The bytes of the record.
  std::string value{};
  std::vector<Header> headers{};
  Time time{};             ///< if not given, a sink takes the present time
  bool tombstone = false;  ///< it has no value, which deletes its key from a compacted topic
  /// Where a source has read it. A sink ignores both.
  std::int32_t partition = -1;
  /// Its place in that partition.
  std::int64_t offset = -1;

  friend bool operator==(const Record&, const Record&) = default;
};

/// Properties of librdkafka, by its names. They override all that Penstock sets.
using Settings = std::map<std::string, std::string>;

/// The files are in PEM.
struct Tls {
  std::string authority{};    ///< the only ones to trust; if not given, those that the system trusts
  std::string certificate{};  ///< for a broker that asks for one
  /// The private key of `certificate`.
  std::string key{};
};

struct Sasl {
  std::string mechanism = "PLAIN";  ///< or SCRAM-SHA-256, or SCRAM-SHA-512
  std::string username{};
  std::string password{};
};

/// Where a cluster is, and how to connect to it. Each run of a source or a sink is a client of its own.
struct Cluster {
  std::string brokers{};  ///< such as `one:9092,two:9092`
  /// If given, connections are encrypted.
  std::optional<Tls> tls{};
  /// If given, the client logs in with it.
  std::optional<Sasl> sasl{};
  /// For every source and sink of this cluster.
  Settings settings{};
};

struct SourceOptions {
  std::string group{};  ///< the consumer group, which has the offsets and shares out the partitions
  /// How long the other partitions wait for one that has a backlog but delivers nothing.
  Duration idle = std::chrono::seconds{5};
  Settings settings{};  ///< on top of the cluster's
  /// Reports the state of the connection, if you keep a copy.
  ConnectionMonitor monitor{};
};

struct SinkOptions {
  Settings settings{};  ///< on top of the cluster's
  /// Reports the state of the connection, if you keep a copy.
  ConnectionMonitor monitor{};
};

/// The cluster, or librdkafka, has refused something that would be refused again: a password, a certificate,
/// a topic or a record.
struct Refused : Error {
  using Error::Error;
};

/// Joins a consumer group, and emits the records of the partitions that it is given, merged by their `time`.
/// A new group begins with the earliest record. An offset is committed only once all before it is safe in
/// every sink. The source reconnects for ever, fails only if it is `Refused`, and completes at shutdown.
/// For each partition it holds about 16,000 records or 2 MiB, and one fetch.
Source<Record> source(Cluster cluster, std::vector<std::string> topics, SourceOptions options,
                      Where where = Where::current());
/// The same, for topics in braces.
inline Source<Record> source(Cluster cluster, std::initializer_list<std::string> topics,
                             SourceOptions options, Where where = Where::current()) {
  return source(std::move(cluster), std::vector(topics), std::move(options), where);
}
/// The same, for one topic.
inline Source<Record> source(Cluster cluster, const std::string& topic, SourceOptions options,
                             Where where = Where::current()) {
  return source(std::move(cluster), std::vector{topic}, std::move(options), where);
}

/// Writes each record to its topic, and gives a `Future` of their count once the cluster has them all. It
/// retries for ever, and a retry neither repeats nor reorders a record. It backpressures while 100,000
/// records or 32 MiB are unconfirmed.
Sink<Record, Future<std::uint64_t>> sink(Cluster cluster, SinkOptions options = {},
                                         Where where = Where::current());

}  // namespace penstock::kafka
