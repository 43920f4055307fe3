// A queue in a table of SQLite, in WAL mode, as durable as a DiskQueue: a transaction that adds is synced,
// and one that removes is not. SIZE is the number of elements in a transaction.

#include <sqlite3.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "../../support/scratch.hpp"
#include "peer.hpp"

namespace {

using namespace peer;

class Table {
 public:
  Table() {
    sqlite3* opened = nullptr;
    sqlite3_open_v2((scratch_ / "queue.db").c_str(), &opened,
                    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(opened);
    execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL");
    execute("CREATE TABLE queue (number INTEGER PRIMARY KEY, text BLOB)");
    insert_ = prepare("INSERT INTO queue (text) VALUES (?)");
    select_ = prepare("SELECT text FROM queue ORDER BY number");
  }

  /// Returns the bytes that it has added.
  i64 add(i64 count) {
    const std::string text(100, 'x');
    i64 bytes = 0;
    execute("PRAGMA synchronous = FULL; BEGIN");
    for (i64 i = 0; i < count; ++i) {
      sqlite3_bind_blob64(insert_.get(), 1, text.data(), text.size(), SQLITE_STATIC);
      check(sqlite3_step(insert_.get()) == SQLITE_DONE);
      sqlite3_reset(insert_.get());
      bytes += std::ssize(text);
    }
    execute("COMMIT");
    return bytes;
  }

  /// Reads and removes all that it holds, and returns the bytes of that.
  i64 take_all() {
    i64 bytes = 0;
    while (sqlite3_step(select_.get()) == SQLITE_ROW) {
      const auto* const data = static_cast<const char*>(sqlite3_column_blob(select_.get(), 0));
      bytes += std::ssize(std::string(data, sqlite3_column_bytes(select_.get(), 0)));
    }
    sqlite3_reset(select_.get());
    execute("PRAGMA synchronous = NORMAL; DELETE FROM queue");
    return bytes;
  }

 private:
  struct Close {
    void operator()(sqlite3* database) const { sqlite3_close(database); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Close>;

  void check(bool succeeded) const {
    if (!succeeded) throw std::runtime_error{sqlite3_errmsg(database_.get())};
  }
  void execute(const char* sql) {
    check(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr) == SQLITE_OK);
  }
  Statement prepare(const char* sql) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql, -1, &prepared, nullptr) == SQLITE_OK);
    return Statement{prepared};
  }

  penstock::Scratch scratch_;
  std::unique_ptr<sqlite3, Close> database_;
  Statement insert_;
  Statement select_;
};

void measure(i64 count, i64 group, bool reads) {
  time(count, "ns/element", [=] {
    Table table;
    i64 bytes = 0;
    for (i64 done = 0; done < count; done += group) {
      const i64 added = table.add(std::min(group, count - done));
      bytes += reads ? table.take_all() : added;
    }
    return bytes;
  });
}

}  // namespace

int main(int argc, char** argv) try {
  parse("sqlite", argc, argv);
  const i64 group = size > 0 ? static_cast<i64>(size) : 1000;
  if (workload == "disk_queue_append")
    measure(300'000, group, false);
  else if (workload == "disk_queue")
    measure(300'000, group, true);
  else if (workload == "disk_queue_single")
    measure(300, 1, true);
  else
    return unknown_workload();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
