#include <penstock/core/codec/codec.hpp>
#include <penstock/durable/detail/checksum.hpp>
#include <penstock/durable/detail/save_store.hpp>

#include "durable.hpp"

namespace penstock::save_store_test {
namespace {

using detail::SaveStore;

void store(SaveStore& saves, const std::vector<std::string_view>& pieces) { saves.store(pieces); }

std::string loaded(SimulatedDisk& disk) {
  return std::string{SaveStore{disk.folder()}.load().value_or(Bytes{"none"})};
}

std::string file_of(std::string_view payload) {
  SimulatedDisk disk;
  SaveStore saves{disk.folder()};
  store(saves, {payload});
  return disk.files().at("save");
}

TEST(Checksum, IsCrc32cWithOrWithoutTheProcessorsHelp) {
  for (const auto checksum : {detail::checksum, detail::checksum_by_table}) {
    EXPECT_EQ(checksum("123456789", 0), 0xE3069283);
    EXPECT_EQ(checksum("456789", checksum("123", 0)), 0xE3069283);
    EXPECT_EQ(checksum({}, 7), 7U);
  }
}

TEST(SaveStore, GivesTheLastSaveToTheNextOwnerOfTheFolder) {
  const Scratch scratch;
  const std::string large(2'500'000, 'x');
  {
    SaveStore saves{scratch / "new/state"};
    EXPECT_FALSE(saves.load());
    store(saves, {});
    EXPECT_EQ(saves.load(), Bytes{});
    store(saves, {"a", "", large, "z"});
    EXPECT_THAT(message_of<IoError>([&] { SaveStore{scratch / "new/state"}; }), HasSubstr("it is in use"));
  }
  EXPECT_TRUE(SaveStore{scratch / "new/state"}.load() == Bytes{'a' + large + 'z'});
}

TEST(SaveStore, OpensVersion1) {
  const Scratch scratch;
  EXPECT_EQ(SaveStore{copy_of_version_1("store", scratch)}.load(), Bytes{"what was saved"});
}

TEST(SaveStore, RefusesAnyDamageAndLeavesTheFileAsItIs) {
  const std::string whole = file_of("state");
  std::vector<std::string> damaged{whole + 'x'};
  for (std::size_t size = 0; size < whole.size(); ++size) damaged.push_back(whole.substr(0, size));
  for (std::size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    damaged.emplace_back(whole)[bit / 8] = static_cast<char>(whole[bit / 8] ^ 1 << bit % 8);
  }
  for (const std::string& file : damaged) {
    SimulatedDisk disk;
    disk.put("save", file);
    SaveStore saves{disk.folder()};
    EXPECT_THAT(message_of<Malformed>([&] { saves.load(); }), HasSubstr("simulated/save is damaged"));
    EXPECT_THAT(message_of<Error>([&] { store(saves, {"new"}); }), HasSubstr("not replaced"));
    EXPECT_EQ(disk.files().at("save"), file);
  }
}

TEST(SaveStore, TellsANewerFormatFromDamage) {
  std::string header = file_of("").substr(0, 24);
  header[8] = 2;
  SimulatedDisk disk;
  disk.put("save", header + detail::encode(detail::checksum(header)));
  EXPECT_THAT(message_of<Malformed>([&] { loaded(disk); }), HasSubstr("has version 2 of the format"));
}

TEST(SaveStore, KeepsTheOldSaveWhenTheDiskIsFull) {
  SimulatedDisk disk;
  SaveStore saves{disk.folder()};
  store(saves, {"old"});
  disk.capacity = 100;
  EXPECT_THROW(store(saves, {std::string(100, 'x')}), IoError);
  EXPECT_EQ(disk.files().size(), 1U);
  EXPECT_EQ(loaded(disk), "old");
}

TEST(SaveStore, APowerCutAtAnyCallLeavesTheLastSaveOrTheNext) {
  const std::vector<std::string> all{"none", std::string(90, 'a'), std::string(40, 'b'),
                                     std::string(70, 'c')};
  std::mt19937 random{1};
  for (std::size_t calls = 0, stored = 0; stored + 1 < all.size(); ++calls) {
    for (int manner = 0; manner < 20; ++manner) {
      SimulatedDisk disk;
      disk.stop_after(calls);
      SaveStore saves{disk.folder()};
      try {
        for (stored = 0; stored + 1 < all.size(); ++stored) store(saves, {all[stored + 1]});
      } catch (const IoError&) {
        ASSERT_TRUE(disk.has_failed());
      }
      manner == 0 ? disk.restart() : manner == 1 ? disk.cut_power() : disk.cut_power(random);
      const std::string found = loaded(disk);
      EXPECT_TRUE(found == all[stored] || found == all.at(stored + 1)) << calls;
      disk.cut_power();
      EXPECT_EQ(loaded(disk), found) << "a save that has been loaded must stay";
    }
  }
}

}  // namespace
}  // namespace penstock::save_store_test
