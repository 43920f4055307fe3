#include <penstock/durable/checkpoints.hpp>
#include <penstock/flow/grouped.hpp>
#include <penstock/format/apache.hpp>
#include <penstock/format/csv.hpp>
#include <penstock/format/decode.hpp>
#include <penstock/format/gzip.hpp>
#include <penstock/format/json_lines.hpp>
#include <penstock/format/w3c.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/io/tcp.hpp>
#include <penstock/source/queue.hpp>

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "saved_files.hpp"

namespace penstock::files_test {
namespace {

using namespace saved_files;
using namespace std::string_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

Bytes line_of(const format::Place& place, std::string_view text) {
  return Bytes{std::to_string(place.line) + ':' + std::string{text} + '\n'};
}
ByteFlow lines() { return framing::lines() | as_lines(); }
ByteFlow csv_rows(const format::CsvOptions& options = {}) {
  return format::csv(options) | flow::map([](const format::Record& row) {
           return line_of(row.place(), std::string{row["a"]} + '=' + std::to_string(row.number<double>("b")));
         });
}
ByteFlow to_csv() { return framing::lines() | format::to_csv({"n"}); }

class SavedFiles : public StreamTest {
 protected:
  /// The count of bytes, or the message of the failure.
  static std::string result_of(const Future<std::uint64_t>& done) {
    return done.error() ? describe(done.error()) : std::to_string(done.get());
  }
  Source<Bytes> read(std::size_t chunk_size = 4) {
    return file::read(scratch / "in", {.chunk_size = chunk_size});
  }
  std::string through(const ByteFlow& step, const std::string& bytes) {
    return joined(outcome(rt, chunks({bytes}) | step));
  }

  /// Compares a run with no checkpoints, a run with them, and a run from each save of that.
  void expect_each_save_resumes(const Source<Bytes>& source, const FileSink& sink,
                                const std::string& before = "") {
    const auto run_afresh = [&](const auto&... plan) {
      remove_outputs(scratch);
      if (!before.empty()) scratch.write("out", before);
      return result_of((source | sink).run(rt, plan...));
    };
    const std::string result = run_afresh();
    const Contents whole = outputs(scratch);
    const SavesInMemory all;
    ASSERT_EQ(run_afresh(all), result);
    ASSERT_GT(all.all().size(), 3U);
    for (std::size_t i = 0; i < all.all().size(); ++i) {
      ASSERT_TRUE(outputs(scratch) == whole) << "before save " << i;
      ASSERT_EQ(result_of((source | sink).run(rt, SavesInMemory{all.all()[i], {.every = 5s}})), result) << i;
    }
    EXPECT_TRUE(outputs(scratch) == whole);
  }
  /// Saves fall between the chunks of the input, and then within them.
  void expect_resumes(const std::string& input, const ByteFlow& step, std::size_t chunk_size = 3) {
    scratch.write("in", input);
    expect_each_save_resumes(read(chunk_size) | paced() | step, out);
    expect_each_save_resumes(read(input.size() / 2) | step | paced(), out);
  }

  /// Runs for a time, and stops with no last save.
  void crash_after(Duration time, const Source<Bytes>& source, const FileSink& sink) {
    const auto done = (source | sink).run(rt, saves);
    clock.advance(time);
    done.cancel();
    done.wait();
  }
  std::string finish(const Source<Bytes>& source, const FileSink& sink) {
    return result_of((source | sink).run(rt, saves));
  }
  /// Offers some texts, waits for a save, offers more, and stops with no last save.
  void crash_a_queue(const Texts& saved, const Texts& unsaved, const ByteFlow& step) {
    const auto [queue, done] =
        (Source<Bytes, SourceQueue<Bytes>>{source::queue<Bytes>(10)} | step | out).run(rt, saves);
    for (const auto& text : saved) queue.offer(Bytes{text}).get();
    clock.advance(1500ms);
    for (const auto& text : unsaved) queue.offer(Bytes{text}).get();
    rt.settle();
    done.cancel();
    done.wait();
  }

  Scratch scratch;
  SavesInMemory saves;
  const FileSink out = file::write(scratch / "out");
};

TEST_F(SavedFiles, FramersKeepTheirPartialFrames) {
  expect_resumes("\xEF\xBB\xBFone\r\n\xEF\xBB\xBFtwo\n\nthree\nlast", lines(), 2);
  expect_resumes("a--b-c--much too long--d--e--",
                 framing::delimiter("--", {.max_length = 4}).supervised(Directive::resume) | as_lines(), 1);
  expect_resumes("\2hi\3you\5there\1!", framing::length_prefix({.size = 1}) | as_lines());
  expect_resumes("\3hi\0\4you\0\2a\2b\0\2c\0"s, framing::cobs() | framing::encode_slip());
  expect_resumes(R"([{"a":"\"}"}, {"b":{}}, {}, {"c":1}])", framing::json_objects() | as_lines());
}

TEST_F(SavedFiles, CsvKeepsItsHeaderAndWhatItHasLearned) {
  expect_resumes("Title;\r\n;\r\na;b\r\n\"x\r\ny\";1,5\r\nb;a\r\n2,5;z\r\n3;w\r\n4;v", csv_rows(), 2);
  expect_resumes("sep=|\na|b\nx|1\ny|2\nz|3\nw|4\n", csv_rows());
  expect_resumes("a;b\nx;1,200\ny;2\nz;3\nw;4\nv;5\nu;1.5\n", csv_rows(), 6);
  EXPECT_THAT(finish(read() | csv_rows(), out), HasSubstr("line 7: b is \"1.5\", so an earlier number"));
}

TEST_F(SavedFiles, LogsKeepTheirColumnsTimesAndLineNumbers) {
  expect_resumes(
      "{\"a\":1}\n\n[2]\n3\n4\n{oops\n",
      format::json_lines() | flow::map([](const format::Json& j) { return line_of(j.place(), j.dump()); }));
  const auto stamped = [](const format::W3cEntry& entry) {
    return line_of(entry.place(),
                   std::to_string(entry.time.time_since_epoch() / 1s) + std::string{entry["x"]});
  };
  expect_resumes(
      "#Date: 2024-05-31 23:59:00\n#Fields: time x\n23:59:30 a\n00:00:10 b\n#Fields: x time\nc 13:00:00\nd "
      "01:00:00\n",
      format::w3c() | flow::map(stamped), 9);
  const std::string entry = "::1 - - [01/May/2024:10:00:00 +0000] \"GET /a HTTP/1.1\" 200 5\n";
  expect_resumes(entry + entry + entry + entry + "bad\n",
                 format::apache() | flow::map([](const format::ApacheEntry& e) { return e.line; }), 50);
}

TEST_F(SavedFiles, SkippedRecordsAreCountedOnce) {
  scratch.write("in", "a,b\nbad\nx,1\ny,2\nz,3\nworse\nw,4\n");
  crash_after(2500ms, read() | csv_rows({.skip_bad = Tally{}}) | paced(), out);
  const Tally bad;
  finish(read() | csv_rows({.skip_bad = bad}) | paced(), out);
  EXPECT_EQ(bad.count(), 2U);
  EXPECT_THAT(bad.first(), HasSubstr("line 2"));
}

TEST_F(SavedFiles, DecodingKeepsItsByteOrderAndHalfCharacters) {
  const auto decoded = [](const char* encoding) -> ByteFlow { return format::decode(encoding) | lines(); };
  expect_resumes("\xFE\xFF\0a\0\n\xD8\x3D\xDE\0\0\n\0b\0c\0\n\0d\0\n\0e"s, decoded("UTF-16"));
  expect_resumes("first\nline\na\xEC\nbe\xEC\nc\nd", decoded("CP1258"), 1);
  for (const char* encoding : {"ISO-2022-JP", "UTF-7"}) {
    EXPECT_THAT([&] { finish(read() | decoded(encoding), out); },
                ThrowsMessage<CannotSave>(HasSubstr("convert the text to UTF-8")));
  }
}

TEST_F(SavedFiles, AParserWithHiddenStateIsRefused) {
  const ByteFlow counting = format::parse_lines(
      [n = 0](const Bytes& line, const format::Place&) mutable { return std::optional{line.slice(0, ++n)}; });
  EXPECT_THAT([&] { finish(read() | counting, out); }, ThrowsMessage<CannotSave>(HasSubstr("persist hook")));
}

TEST_F(SavedFiles, CompressionGivesTheSameBytesWhereverItWasSaved) {
  const std::string text = numbers(200'000);
  scratch.write("in", text);
  expect_each_save_resumes(read(250'001) | compression::gzip({.level = 1}) | paced(), out);
  EXPECT_TRUE(through(compression::gunzip(), scratch.read("out")) == text);
  expect_each_save_resumes(read(250'001) | paced() | compression::deflate({.level = 0}), out);
  EXPECT_TRUE(through(compression::inflate(), scratch.read("out")) == text);
  expect_resumes(numbers(8), lines() | compression::gzip({.flush = true}), 7);
}

TEST_F(SavedFiles, DecompressionGoesOnFromABlock) {
  const std::string text = numbers(150'000);
  const std::string member = through(compression::gzip({.level = 1}), text);
  const std::string small = through(compression::gzip(), "small\n");
  expect_resumes(member + small + "\0\0"s, compression::gunzip(), (member.size() - 3) / 4);
  EXPECT_TRUE(scratch.read("out") == text + "small\n");
  expect_resumes(small + small + small + small, compression::gunzip(), 9);

  scratch.write("in", through(compression::deflate({.level = 1}), text));
  expect_each_save_resumes(read(100'000) | paced() | compression::inflate(), out);
  scratch.write("in", through(compression::deflate({.level = 1, .raw = true}), text));
  expect_each_save_resumes(read(100'000) | paced() | compression::inflate({.raw = true}), out);
}

TEST_F(SavedFiles, ARestoredMemberIsStillChecked) {
  std::string member = through(compression::gzip({.level = 1}), numbers(150'000));
  const Source<Bytes> expanded = read(100'000) | paced() | compression::gunzip();
  scratch.write("in", member.substr(0, member.size() - 1));
  crash_after(3500ms, expanded, out);
  const std::string midway = saves.all().back();
  EXPECT_THAT(finish(expanded, out), HasSubstr("is cut off"));
  member[member.size() - 8] ^= 1;
  scratch.write("in", member);
  EXPECT_THAT(result_of((expanded | out).run(rt, SavesInMemory{midway, {}})),
              HasSubstr("incorrect data check"));
}

TEST_F(SavedFiles, AppendAndRotateGoBack) {
  scratch.write("in", numbers(12));
  const Source<Bytes> rows = read(7) | paced() | to_csv();
  expect_each_save_resumes(rows, file::append(scratch / "out"), "n\nno newline");
  expect_each_save_resumes(rows, file::rotate(scratch / "out", {.max_bytes = 16}), "other header\n");
  EXPECT_GT(outputs(scratch).size(), 5U);
}

TEST_F(SavedFiles, WhatComesBeforeTheFirstSaveIsAppendedOnlyAfterIt) {
  scratch.write("in", "a\nb\n");
  const Source<Bytes> rows = read() | paced() | to_csv();
  const FileSink appending = file::append(scratch / "out");
  crash_after(0s, rows, appending);
  EXPECT_EQ(scratch.read("out"), "");
  finish(rows, appending);
  EXPECT_EQ(scratch.read("out"), "n\na\nb\n");
}

TEST_F(SavedFiles, KeepSparesTheFileThatASaveGoesBackTo) {
  scratch.write("in", numbers(40));
  const Source<Bytes> slowly = read(50) | paced() | lines();
  const FileSink rotating = file::rotate(scratch / "out", {.max_bytes = 20, .keep = 1});
  (slowly | rotating).run(rt).get();
  const Contents whole = outputs(scratch);
  remove_outputs(scratch);

  CapturedLog log;
  const SavesInMemory seldom{{.every = 1500ms}};
  const auto done = (slowly | rotating).run(rt, seldom);
  clock.advance(2200ms);
  done.cancel();
  done.wait();
  (slowly | rotating).run(rt, seldom).get();
  EXPECT_EQ(outputs(scratch), whole);
  EXPECT_EQ(log.text(), "");
}

TEST_F(SavedFiles, AppendNeverCutsOffAnotherWritersLines) {
  scratch.write("in", "a\nb\n");
  const FileSink appending = file::append(scratch / "out");
  finish(read() | lines(), appending);
  scratch.append("out", "theirs\n");
  scratch.append("in", "c\n");
  CapturedLog log;
  finish(read() | lines(), appending);
  EXPECT_EQ(scratch.read("out"), "a\nb\ntheirs\nc\n");
  EXPECT_THAT(log.text(), HasSubstr("all that is there stays"));
}

TEST_F(SavedFiles, AFileThatWasReplacedOrCutIsAnError) {
  const std::string text = numbers(1000);
  scratch.write("in", text);
  const Source<Bytes> slowly = read(2000) | paced();
  crash_after(1500ms, slowly, out);
  const std::string written = scratch.read("out");
  for (const std::string& other : {text.substr(0, 100), 'x' + text.substr(1), text.substr(0, 1500) + text}) {
    scratch.write("in", other);
    EXPECT_THAT(finish(slowly, out), HasSubstr("in has been replaced or cut since the last save"));
  }
  scratch.write("in", text);
  const std::string other(written.size() + 1, 'x');
  scratch.write("out", other);
  EXPECT_THAT(finish(slowly, out), HasSubstr("out has been replaced or changed since the last save"));
  EXPECT_EQ(scratch.read("out"), other);
  scratch.write("out", written + "torn");
  finish(slowly, out);
  EXPECT_EQ(scratch.read("out"), text);
}

TEST_F(SavedFiles, GlobGoesOnAfterTheLastName) {
  for (const char* name : {"in1", "in2", "in9", "in10", "in11"}) scratch.write(name, "");
  const Source<Bytes> names =
      file::glob(scratch / "in*") | flow::map([](const file::Path& path) { return Bytes{path.filename()}; });
  expect_each_save_resumes(names | paced(), out);
  EXPECT_EQ(scratch.read("out"), "in1in2in9in10in11");
}

TEST_F(SavedFiles, WithoutReplayNothingWrittenIsLostAndNoFrameIsGlued) {
  crash_a_queue({"one\nhalf of"}, {" two\nthree\n"}, to_csv());
  crash_a_queue({"four\n"}, {}, to_csv());
  EXPECT_EQ(scratch.read("out"), "n\none\nhalf of two\nthree\nfour\n");
}

TEST_F(SavedFiles, WithoutReplayCsvKeepsItsHeaderButNoHalfRow) {
  crash_a_queue({"a,b\nx,1\n\"half"}, {}, csv_rows());
  crash_a_queue({"y,2\n"}, {}, csv_rows());
  EXPECT_EQ(scratch.read("out"), "2:x=1.000000\n3:y=2.000000\n");
}

TEST_F(SavedFiles, WithoutReplayAGzipFileHasOnlyWholeMembers) {
  crash_a_queue({"one\n"}, {noise(200'000)}, compression::gzip());
  crash_a_queue({"two\n"}, {}, compression::gzip());
  EXPECT_EQ(through(compression::gunzip(), scratch.read("out")), "one\ntwo\n");
}

TEST_F(SavedFiles, WithoutReplayAGzipFileEndsWhereAnElementDoes) {
  const std::string line = noise(300'000) + '\n';
  crash_a_queue({"one\n"}, {line, line, line}, compression::gzip());
  crash_a_queue({"two\n"}, {}, compression::gzip());
  EXPECT_TRUE(through(compression::gunzip(), scratch.read("out")) == "one\n" + line + line + "two\n");
}

TEST_F(SavedFiles, WithoutReplayAGzipFileThatIsFlushedHasWholeMembersToo) {
  crash_a_queue({"one\n"}, {"two\n"}, compression::gzip({.flush = true}));
  crash_a_queue({"three\n"}, {}, compression::gzip({.flush = true}));
  const std::string plain = through(compression::gunzip(), scratch.read("out"));
  EXPECT_THAT(plain, testing::AnyOf("one\nthree\n", "one\ntwo\nthree\n"));
}

TEST_F(SavedFiles, WithoutReplayADeflateFileIsRefused) {
  const Source<Bytes, SourceQueue<Bytes>> input = source::queue<Bytes>(10);
  const auto [queue, done] = (input | ByteFlow{compression::deflate()} | out).run(rt, saves);
  rt.settle();
  ASSERT_TRUE(done.ready());
  EXPECT_THAT(result_of(done), HasSubstr("use compression::gzip"));
  crash_a_queue({"one\n"}, {}, ByteFlow{compression::deflate()} | ByteFlow{compression::inflate()});
  EXPECT_EQ(scratch.read("out"), "one\n");
}

TEST_F(SavedFiles, AFramerBehindAFileKeepsItsFrameBesideASocket) {
  struct Silent : detail::ByteReader {
    std::optional<Bytes> read(Context& context) override {
      waker = context.waker();
      return std::nullopt;
    }
    Waker waker;
  };
  const detail::OpenReader open = [](Context& /*context*/) { return std::make_unique<Silent>(); };
  const Source<Bytes> socket = source::make<detail::ReadBytes<>>({"socket"}, open);
  scratch.write("in", "a long line\nand another\n");
  const Source<Bytes> both = read() | paced() | lines() | flow::merge(socket);
  crash_after(1500ms, both, out);
  crash_after(10s, both, out);
  EXPECT_FALSE(detail::decode_save(Bytes{saves.all().back()}).replays);
  EXPECT_EQ(scratch.read("out"), "a long line\nand another\n");
}

TEST_F(SavedFiles, ANamedPipeIsNotReplayed) {
  ASSERT_EQ(::mkfifo((scratch / "in").c_str(), 0600), 0);
  std::fstream writer{scratch / "in"};
  crash_after(1500ms, read(), out);
  EXPECT_FALSE(detail::decode_save(Bytes{saves.all().back()}).replays);
}

class AcknowledgedFiles : public SavedFiles {
 protected:
  /// An element for each text.
  Source<Bytes> messages(Texts texts) {
    return log.source() | flow::map([all = std::move(texts)](int i) { return Bytes{all.at(i)}; });
  }
  int acknowledged_at(int end) {
    log.extend_to(end);
    clock.advance(200ms);
    return log.acknowledged();
  }

  NumberLog log;
};

TEST_F(AcknowledgedFiles, AChunkIsAcknowledgedOnceItsFramesAreInTheFile) {
  const auto done = (messages({"a\n", "b\nc", "c", "c\n"}) | lines() | out).run(rt);
  EXPECT_EQ(acknowledged_at(1), 1);
  EXPECT_EQ(acknowledged_at(3), 1);
  EXPECT_EQ(acknowledged_at(4), 4);
  EXPECT_EQ(scratch.read("out"), "a\nb\nccc\n");
  done.cancel();
}

TEST_F(AcknowledgedFiles, NoRestartBeginsInTheMiddleOfAFrame) {
  const ByteFlow rows = csv_rows({.columns = {"a", "b"}});
  for (const ByteFlow& step : {lines(), rows, ByteFlow{format::decode("UTF-8")}}) {
    log = {};
    const auto done = (messages({"a,1\n", "b,2\n\xC3", "\xA4,3\n\xC3", "\xA4,4\n"}) | step | out).run(rt);
    EXPECT_EQ(acknowledged_at(1), 1);
    EXPECT_EQ(acknowledged_at(2), 1);
    EXPECT_EQ(acknowledged_at(3), 1);
    EXPECT_EQ(acknowledged_at(4), 4);
    done.cancel();
    done.wait();
  }
}

TEST_F(AcknowledgedFiles, NorWhenLaterChunksHaveOvertakenTheMark) {
  const ByteFlow pairs = flow::grouped(2) | flow::map([](const std::vector<Bytes>& two) {
                           return Bytes{std::string{two[0].view()}.append(two[1])};
                         });
  const auto done = (messages({"a", "a", "a", "\n", "b", "\n"}) | pairs | lines() | out).run(rt);
  EXPECT_EQ(acknowledged_at(3), 0);
  EXPECT_EQ(acknowledged_at(5), 0) << "the mark after 3 comes behind the end of the line";
  EXPECT_EQ(acknowledged_at(6), 6);
  done.cancel();
}

TEST_F(AcknowledgedFiles, HalfAFrameIsTheLastOneAtTheEndButNotAtShutdown) {
  const auto stream = messages({"a\n", "b"}) | lines() | out;
  log.extend_to(2, true);
  stream.run(rt).get();
  EXPECT_EQ(scratch.read("out"), "a\nb\n");
  EXPECT_EQ(log.acknowledged(), 2);

  log = {};
  const auto done = (messages({"a\n", "b"}) | lines() | out).run(rt);
  acknowledged_at(1);
  acknowledged_at(2);
  EXPECT_TRUE(rt.shutdown(1s));
  EXPECT_EQ(scratch.read("out"), "a\n");
  EXPECT_EQ(log.acknowledged(), 1);
}

TEST_F(AcknowledgedFiles, GzipGivesOutWhatAMarkWaitsFor) {
  const auto done = (messages({"a\n", "b\n"}) | compression::gzip() | out).run(rt);
  EXPECT_EQ(acknowledged_at(1), 1);
  EXPECT_EQ(acknowledged_at(2), 2);
  EXPECT_EQ(through(compression::gunzip(), scratch.read("out")), "a\nb\n");
  done.cancel();
}

TEST_F(AcknowledgedFiles, CsvNeedsItsColumnsOrCheckpoints) {
  const Source<Bytes> rows = messages({"x,1\n"});
  log.extend_to(1, true);
  EXPECT_THAT(result_of((rows | csv_rows() | out).run(rt)), HasSubstr("or give `columns`"));
  EXPECT_EQ(log.acknowledged(), 0);
  (rows | csv_rows({.columns = {"a", "b"}}) | out).run(rt).get();
  EXPECT_EQ(log.acknowledged(), 1);
}

TEST_F(AcknowledgedFiles, AFullDiskAcknowledgesNothing) {
  log.extend_to(1);
  EXPECT_THAT(result_of((messages({"a"}) | FileSink{file::write("/dev/full")}).run(rt)),
              HasSubstr("No space"));
  EXPECT_EQ(log.acknowledged(), 0);
}

TEST_F(AcknowledgedFiles, AConnectionHoldsAMarkOnlyUntilTheKernelHasItsBytes) {
  Runtime threads;
  const auto [bound, client] = tcp::bind().to(sink::first(), keep::both).run(threads);
  const Source<Bytes> sent = messages({"small", std::string(std::size_t{32} << 20, 'x')});
  const auto done = (sent | ByteFlow{tcp::connect("127.0.0.1", bound.get().port)} | out).run(threads);
  log.extend_to(1);
  EXPECT_TRUE(eventually([&] { return log.acknowledged() == 1; }));

  log.extend_to(2);
  std::atomic<std::size_t> received{0};
  const auto reading = (client.get().source() | sink::for_each([&](const Bytes& chunk) {
                          if ((received += chunk.size()) < 1'000'000) {
                            EXPECT_EQ(log.acknowledged(), 1);
                          }
                        })).run(threads);
  EXPECT_TRUE(eventually([&] { return log.acknowledged() == 2; }));
  done.cancel();
  static_cast<void>(reading.error());
}

/// Runs `job` in a process of its own, and returns whether it ended before it was killed.
bool ends_within(std::optional<Duration> time, const std::function<void()>& job) {
  const pid_t child = ::fork();
  if (child == 0) {
    job();
    ::_exit(0);
  }
  if (time) {
    std::this_thread::sleep_for(*time);
    ::kill(child, SIGKILL);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  EXPECT_TRUE(status == 0 || status == SIGKILL) << status;
  return status != SIGKILL;
}

// PENSTOCK_KILLS sets how many.
TEST(KilledJob, LeavesTheFilesOfOneUnbrokenRun) {
  const Scratch scratch;
  const char* const wanted = std::getenv("PENSTOCK_KILLS");
  const int kills = wanted != nullptr ? std::stoi(wanted) : 20;
  scratch.write("in", numbers(15'000));
  const auto summed = flow::map([](const Bytes& line) { return std::stol(std::string{line.view()}); }) |
                      flow::scan(0L, std::plus{}) | format::to_csv({"sum"});
  const Source<Bytes> sums = file::read(scratch / "in", {.chunk_size = 1000}) | framing::lines() | summed;
  const std::vector<FileSink> sinks{file::write(scratch / "out"), file::append(scratch / "out"),
                                    file::rotate(scratch / "out.csv", {.max_bytes = 9000, .keep = 3}),
                                    compression::gzip() | file::write(scratch / "out.gz")};
  std::minstd_rand random{11};

  for (std::size_t kind = 0; kind < sinks.size(); ++kind) {
    const auto job = [&] {
      Runtime rt{{.threads = 2}};
      (sums | sinks[kind]).run(rt, Checkpoints{scratch / "state", {.every = 1ms}}).get();
    };
    const auto clear = [&] {
      remove_outputs(scratch);
      std::filesystem::remove_all(scratch / "state");
    };
    clear();
    const auto began = std::chrono::steady_clock::now();
    ends_within(std::nullopt, job);
    const Duration whole_time = std::chrono::steady_clock::now() - began;
    const Contents whole = outputs(scratch);
    ASSERT_FALSE(whole.empty());

    for (int left = kills / static_cast<int>(sinks.size()); left > 0;) {
      clear();
      while (left > 0 && !ends_within(whole_time * (random() % 1000) / 2000, job)) --left;
      ends_within(std::nullopt, job);
      ASSERT_TRUE(outputs(scratch) == whole) << "sink " << kind;
    }
  }
}

}  // namespace
}  // namespace penstock::files_test
