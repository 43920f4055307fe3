#include <penstock/connect/detail/kafka_state_folder.hpp>
#include <penstock/connect/kafka_partitions.hpp>

#include <filesystem>
#include <iostream>
#include <list>
#include <map>
#include <numeric>
#include <set>

#include "../devices/child.hpp"
#include "kafka_fixture.hpp"
#include "support/scratch.hpp"

namespace penstock::kafka_test {
namespace {

using Counts = std::map<std::string, long>;

/// For each record, emits the count of its key so far and the name of the member.
struct CountByKey : Stage<Record, Record> {
  std::string topic;
  std::string member;
  Counts counts{};

  Ack push(Record record, auto& next) {
    const long count = ++counts[record.key];
    return next.push(Record{topic, record.key, std::to_string(count), {{"member", member}}});
  }
  void persist(Archive& archive) { archive(counts); }
};

/// One member of the test below, which runs this program again for each. It ends with its input.
TEST(KafkaMember, DISABLED_CountsByKey) {
  kafka::Cluster cluster;
  std::string topic, folder, name;
  std::cin >> cluster.brokers >> topic >> folder >> name;
  const auto count = [&](const Source<Record>& records, const kafka::Partition& /*partition*/) {
    return records | flow::stage(CountByKey{{}, topic + "-counts", name}) | kafka::sink(cluster);
  };
  Runtime rt{{.threads = 2}};
  const auto run =
      kafka::for_each_partition(cluster, topic, group_of(topic), Checkpoints{folder, {.every = 100ms}}, count)
          .run(rt);
  std::cin >> name;
  EXPECT_TRUE(rt.shutdown(30s));
  run.get();
}

class KafkaCounters : public Kafka {
 protected:
  Child& start(const std::string& name) {
    Child& member = members.emplace_back(
        std::vector<std::string>{std::filesystem::read_symlink("/proc/self/exe"),
                                 "--gtest_also_run_disabled_tests", "--gtest_filter=KafkaMember.*"});
    for (const char c : cluster.brokers + ' ' + topic + ' ' + folder / "state" + ' ' + name + '\n') {
      EXPECT_TRUE(member.send(c));
    }
    return member;
  }

  /// Writes records of 50 keys until each of `names` has counted some.
  void feed_until_counted_by(const std::set<std::string>& names) {
    const std::size_t before = results.size();
    ASSERT_TRUE(in_the_end([&] {
      Records records;
      for (int i = 0; i < 100; ++i) records.push_back({topic, "key" + std::to_string(random() % 50)});
      for (const Record& record : records) ++written[record.key];
      write(records);
      std::set<std::string> seen;
      for (const Record& result : results.elements(before)) seen.insert(result.headers.at(0).value);
      return std::ranges::includes(seen, names);
    }));
  }

  /// The highest count of each key. Lost state would leave one too low, and a record counted twice too high.
  [[nodiscard]] Counts counted() const {
    Counts counts;
    for (const Record& result : results.elements())
      counts[result.key] = std::max(counts[result.key], std::stol(result.value));
    return counts;
  }

  Scratch folder;
  std::list<Child> members;
  Store<Record> results;
  Counts written;
  std::minstd_rand random{18};
};

TEST_F(KafkaCounters, StateFollowsItsPartitionWhileOneMemberIsKilledAndOneJoins) {
  create(topic + "-counts");
  results.allow_commits();
  (kafka::source(cluster, topic + "-counts", {.group = topic + "-counts"}) | results.sink()).run(rt);
  Child& a = start("a");
  Child& b = start("b");
  Child& c = start("c");
  feed_until_counted_by({"a", "b", "c"});
  ASSERT_TRUE(in_the_end([&] { return std::ranges::count(committed(), -1) == 0; }));

  feed_until_counted_by({"b"});
  b.signal(SIGKILL);
  Child& d = start("d");
  feed_until_counted_by({"d"});
  feed_until_counted_by({"a", "c", "d"});

  const auto total = [](const auto& numbers) { return std::reduce(numbers.begin(), numbers.end()); };
  EXPECT_TRUE(in_the_end([&] { return total(committed()) == total(std::views::values(written)); }));
  EXPECT_TRUE(in_the_end([&] { return counted() == written; }));
  for (Child* member : {&a, &c, &d}) EXPECT_THAT(member->finish(), testing::Not(HasSubstr("[failed]")));
  EXPECT_EQ(counted(), written);
}

TEST(KafkaStateFolder, AnOwnerInheritsTheStateThatTheGroupHasAccepted) {
  const Scratch shared;
  const auto take_over = [&](const std::string& committed) {
    return detail::KafkaStateFolder{shared / "", "a/b", "t-0", committed};
  };
  const auto first = take_over("");
  shared.write("a%2Fb@t-0/1/save", "first");

  // It was thrown out of the group before it could commit.
  const auto zombie = take_over(first.metadata());
  EXPECT_EQ(shared.read("a%2Fb@t-0/2/save"), "first");
  shared.write("a%2Fb@t-0/2/save", "zombie");

  auto heir = take_over(first.metadata());
  EXPECT_EQ(shared.read("a%2Fb@t-0/3/save"), "first");
  heir.remove_earlier();
  EXPECT_FALSE(std::filesystem::exists(first.path()) || std::filesystem::exists(zombie.path()));
  EXPECT_THAT([&] { take_over(first.metadata()); },
              testing::ThrowsMessage<Error>(HasSubstr("share that folder")));

  take_over("");  // the group's offsets have expired
  EXPECT_EQ(shared.read("a%2Fb@t-0/4/save"), "first");
}

}  // namespace
}  // namespace penstock::kafka_test
