#include <penstock/format/framing.hpp>
#include <support/byte_streams.hpp>

namespace penstock::framing_test {
namespace {

using namespace std::string_literals;

class Framing : public StreamTest {
 protected:
  /// The outcome, which must be the same at every size of chunk.
  Texts frames(const ByteFlow& framer, const std::string& text) {
    Texts whole = outcome(rt, chunks({"", text, ""}) | framer);
    for (std::size_t size = 1; size < std::min<std::size_t>(text.size(), 24); ++size) {
      EXPECT_EQ(outcome(rt, cut(text, size) | framer), whole) << "in chunks of " << size;
    }
    return whole;
  }

  std::string encoded(const ByteFlow& encoder, const Texts& messages) {
    return joined(outcome(rt, chunks(messages) | encoder));
  }
};

ByteFlow resuming(const ByteFlow& framer) { return framer.supervised(Directive::resume); }

std::string too_long(const std::string& what, int limit) {
  return "fails: " + what + " is longer than " + std::to_string(limit) + " bytes (raise max_length)";
}

TEST_F(Framing, LinesEndWithLfOrCrlfOrTheStream) {
  const ByteFlow lines = framing::lines();
  EXPECT_EQ(frames(lines, "a\nb\r\n\n\r\nc\rd\nlast"), (Texts{"a", "b", "", "", "c\rd", "last"}));
  EXPECT_EQ(frames(lines, "a\n"), Texts{"a"});
  EXPECT_EQ(frames(lines, "a\0b\r"s), Texts{"a\0b"s});
  EXPECT_EQ(frames(lines, ""), Texts{});
  EXPECT_TRUE(joined(frames(lines, "a\rb\r"))
                  .starts_with("fails: line 1 is all of the text, which has CR but no LF"));
}

TEST_F(Framing, LinesDropALeadingByteOrderMarkAndRefuseUtf16) {
  const std::string mark = "\xEF\xBB\xBF";
  const ByteFlow lines = framing::lines({.max_length = 4});
  EXPECT_EQ(frames(lines, mark + "four\r\n" + mark + "x"), (Texts{"four", mark + "x"}));
  EXPECT_EQ(frames(lines, mark), Texts{});
  EXPECT_EQ(frames(lines, mark + "\n"), Texts{""});
  EXPECT_EQ(frames(lines, "\xFF\xFEx\0\n\0"s),
            Texts{"fails: line 1 starts with the byte-order mark of UTF-16 (put format::decode(\"UTF-16\") "
                  "before the reader)"});
}

TEST_F(Framing, ALongLineFailsAfterThoseBeforeItOrIsSkipped) {
  const ByteFlow lines = framing::lines({.max_length = 3});
  for (const std::string& bad : {"four"s, std::string(40, 'x')}) {
    EXPECT_EQ(frames(lines, "abc\r\n" + bad + "\nz\n"), (Texts{"abc", too_long("line 2", 3)}));
    EXPECT_EQ(frames(lines, "abc\n" + bad), (Texts{"abc", too_long("line 2", 3)}));
    EXPECT_EQ(frames(resuming(lines), "a\nb\n" + bad + "\nz\n" + bad), (Texts{"a", "b", "z"}));
  }
}

TEST_F(Framing, OnlyTheFirstLineLosesAMarkEvenIfItIsSkipped) {
  EXPECT_EQ(frames(resuming(framing::lines({.max_length = 4})), std::string(20, 'x') + "\n\xEF\xBB\xBFy\n"),
            Texts{"\xEF\xBB\xBFy"});
}

TEST_F(Framing, AnEndlessLineFailsWithoutWaitingForItsEnd) {
  EXPECT_EQ(outcome(rt, repeat(chunks({"xxxx"})) | ByteFlow{framing::lines({.max_length = 100})}),
            Texts{too_long("line 1", 100)});
}

TEST_F(Framing, UpstreamsFailureFollowsTheWholeLinesAndNoHalfOne) {
  SourceProbe<Bytes> in;
  auto out = probe(in.source() | ByteFlow{framing::lines()});
  out.request(1);
  in.send(Bytes{"a\nb\nhalf"}).fail(Boom{});
  out.expect(Bytes{"a"}).expect_nothing().request(5).expect(Bytes{"b"}).expect_failure<Boom>();
}

struct Stalls : Stage<void, Bytes> {
  Waker outside{};
  Ack ready(auto& next) {
    if (outside || !next.wants()) return Ack::pause;
    outside = next.context().waker();
    return next.push(Bytes{"a\nhalf"});
  }
};

TEST_F(Framing, ShutdownDoesNotMakeALineOfAHalf) {
  auto out = probe(Source<Bytes>{source::stage(Stalls{})} | ByteFlow{framing::lines()});
  out.request(5).expect(Bytes{"a"});
  EXPECT_TRUE(rt.shutdown(10s));
  EXPECT_EQ(out.received(), std::vector<Bytes>{});
}

TEST_F(Framing, FramesShareTheirChunk) {
  const Bytes chunk{"one\ntwo\n"};
  const std::vector<Bytes> lines = collect(Source<Bytes>{source::single(chunk)} | ByteFlow{framing::lines()});
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[0].data(), chunk.data());
  EXPECT_EQ(lines[1].data(), chunk.data() + 4);
}

TEST_F(Framing, TakesStringsToo) {
  EXPECT_EQ(outcome(rt, source::single("a\nb"s) | framing::lines()), (Texts{"a", "b"}));
}

TEST_F(Framing, ADelimiterMayHaveSeveralBytes) {
  const ByteFlow strict = framing::delimiter("aab", {.max_length = 4});
  EXPECT_EQ(frames(strict, "xaaabaababaaaab"), (Texts{"xa", "", "abaa"}));
  EXPECT_EQ(frames(strict, "xaabyaa"),
            (Texts{"x", "fails: frame 2 is cut off: the stream ended 3 bytes into it"}));
  EXPECT_EQ(frames(strict, "12345aab"), Texts{too_long("frame 1", 4)});
  EXPECT_EQ(frames(resuming(strict), "xaab1234567890aaaabyaab"), (Texts{"x", "y"}));
  EXPECT_EQ(frames(framing::delimiter("aab", {.allow_truncation = true}), "xaabyaa"), (Texts{"x", "yaa"}));
}

TEST_F(Framing, ALengthPrefixHasAnySizeAndOrder) {
  const Texts messages{"hello", "", std::string(200, 'x')};
  for (const std::endian order : {std::endian::big, std::endian::little}) {
    for (const int size : {1, 3, 8}) {
      const framing::PrefixOptions options{.size = size, .order = order, .max_length = 200};
      EXPECT_EQ(
          frames(framing::length_prefix(options), encoded(framing::encode_length_prefix(options), messages)),
          messages);
    }
  }
  EXPECT_EQ(encoded(framing::encode_length_prefix(), {"hi"}), "\0\0\0\2hi"s);
  EXPECT_EQ(encoded(framing::encode_length_prefix({.size = 2, .order = std::endian::little}), {"hi"}),
            "\2\0hi"s);
  EXPECT_TRUE(encoded(framing::encode_length_prefix({.size = 1}), {std::string(256, 'x')})
                  .starts_with("fails: a message of 256"));
}

TEST_F(Framing, ABadLengthFailsAtOnceEvenUnderResume) {
  EXPECT_EQ(frames(resuming(framing::length_prefix({.size = 1, .max_length = 3})), "\1a\4"),
            (Texts{"a", too_long("frame 2", 3)}));
  EXPECT_EQ(frames(framing::length_prefix({.size = 8, .max_length = 9}), std::string(8, '\xFF')),
            Texts{too_long("frame 1", 9)});
  EXPECT_EQ(frames(framing::length_prefix({.size = 1}), "\3xy"),
            Texts{"fails: frame 1 is cut off: the stream ended 3 bytes into it"});
}

TEST_F(Framing, ALengthFieldMayCountItsHeader) {
  EXPECT_EQ(frames(framing::length_field({.offset = 1, .size = 1, .adjustment = -2}), "T\4xyU\2V\1"),
            (Texts{"T\4xy", "U\2", "fails: frame 3 states a length of 1, less than its header"}));
}

TEST_F(Framing, CobsEncodesZerosAndLongRuns) {
  const std::string run(254, 'x');
  const std::vector<std::pair<std::string, std::string>> cases{{"", "\1\0"s},
                                                               {"\0"s, "\1\1\0"s},
                                                               {"xy\0z"s, "\3xy\2z\0"s},
                                                               {"x\0\0"s, "\2x\1\1\0"s},
                                                               {run, '\xFF' + run + '\0'},
                                                               {run + 'y', '\xFF' + run + "\2y\0"s},
                                                               {run + '\0', '\xFF' + run + "\1\1\0"s}};
  for (const auto& [message, wire] : cases) {
    EXPECT_EQ(encoded(framing::encode_cobs(), {message}), wire);
    EXPECT_EQ(frames(framing::cobs({.max_length = std::max<std::size_t>(message.size(), 1)}), '\0' + wire),
              Texts{message});
  }
  const std::string damaged = "\2x\0\5yy\0\2z\0"s;
  EXPECT_EQ(frames(framing::cobs(), damaged),
            (Texts{"x", "fails: frame 2 is not COBS: a code points past its end"}));
  EXPECT_EQ(frames(resuming(framing::cobs()), damaged), (Texts{"x", "z"}));
}

TEST_F(Framing, SlipEscapesItsTwoBytes) {
  const std::string wire = "\xC0\xDB\xDC\xDB\xDD\xC0";
  EXPECT_EQ(encoded(framing::encode_slip(), {"\xC0\xDB"}), wire);
  EXPECT_EQ(frames(framing::slip({.max_length = 2}), wire + wire + "xyz\xC0"),
            (Texts{"\xC0\xDB", "\xC0\xDB", too_long("frame 3", 2)}));
  EXPECT_EQ(frames(resuming(framing::slip()), "x\xC0\xDBy\xC0\xDB\xC0z\xC0"), (Texts{"x", "z"}));
  EXPECT_EQ(encoded(framing::encode_slip(), {""}), "fails: SLIP cannot carry an empty message");
}

TEST_F(Framing, JsonObjectsAreFoundByTheirBraces) {
  const ByteFlow objects = framing::json_objects({.max_length = 20});
  EXPECT_EQ(frames(objects, R"([{"a":{"b":[]}}, {"c":"\"}\\"}])"),
            (Texts{R"({"a":{"b":[]}})", R"({"c":"\"}\\"})"}));
  EXPECT_EQ(frames(objects, "{}\r\n{}{}\n"), Texts(3, "{}"));
  EXPECT_EQ(frames(objects, "{} 12"), (Texts{"{}", "fails: object 2 does not start with '{'"}));
  EXPECT_EQ(frames(objects, "[{},"),
            (Texts{"{}", "fails: object 2 is missing: the stream ended inside an array"}));
  EXPECT_EQ(frames(objects, '{' + std::string(19, ' ') + '}'), Texts{too_long("object 1", 20)});
}

TEST_F(Framing, AnyBytesGiveTheSameOutcomeHoweverTheyAreCut) {
  const std::vector<ByteFlow> framers{framing::lines({.max_length = 3}),
                                      framing::delimiter("\r\r\n", {.max_length = 3}),
                                      framing::length_prefix({.size = 1, .max_length = 10}),
                                      framing::cobs({.max_length = 3}),
                                      framing::slip({.max_length = 3}),
                                      framing::json_objects({.max_length = 6})};
  const Texts alphabets{"a\r\n", "\r\r\na", "\0\1\2\3\n\r"s, "\0\1\2\3"s, "a\xC0\xDB\xDC", "{{}}\"\\ "};
  std::mt19937 random{1};
  for (std::size_t round = 0; round < 240 && !HasFailure(); ++round) {
    const std::string& alphabet = alphabets[round % framers.size()];
    std::string text(random() % 20, '\0');
    for (char& byte : text) byte = alphabet[random() % alphabet.size()];
    SCOPED_TRACE(testing::PrintToString(text));
    frames(framers[round % framers.size()], text);
    frames(resuming(framers[round % framers.size()]), text);
  }
}

TEST_F(Framing, RefusesBadOptions) {
  EXPECT_THROW(framing::lines({.max_length = 0}), std::invalid_argument);
  EXPECT_THROW(framing::delimiter(""), std::invalid_argument);
  EXPECT_THROW(framing::length_prefix({.size = 9}), std::invalid_argument);
  EXPECT_THROW(framing::length_field({.offset = 8, .max_length = 10}), std::invalid_argument);
}

}  // namespace
}  // namespace penstock::framing_test
