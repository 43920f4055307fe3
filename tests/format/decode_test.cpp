#include <format/readers.hpp>
#include <penstock/format/decode.hpp>

namespace penstock::decode_test {
namespace {

using namespace readers;
using namespace std::string_literals;
using testing::HasSubstr;

using Decode = Records;

TEST_F(Decode, GivesTheSameTextWhereverChunksAreCut) {
  for (const auto& [encoding, bytes, text] :
       std::vector<std::array<std::string, 3>>{{"WINDOWS-1252", "K\xF6ln \x80", "Köln €"},
                                               {"UTF-16", "\xFE\xFF\0a\xD8\x3D\xDE\0"s, "a\U0001F600"},
                                               {"ISO-2022-JP", "\x1B$BF|K\\\x1B(Bx", "日本x"},
                                               {"WINDOWS-1258", "Vie", "Vie"}}) {
    for (const std::size_t chunk : {1, 2, 3, 100}) {
      EXPECT_EQ(joined(read(bytes, format::decode(encoding), chunk)), text) << encoding;
    }
  }
}

TEST_F(Decode, ALargeChunkComesOutInBoundedParts) {
  const Texts parts = read(std::string(100'000, '\x80'), format::decode("WINDOWS-1252"), 100'000);
  EXPECT_EQ(joined(parts), joined(Texts(100'000, "€")));
  for (const std::string& part : parts) EXPECT_LE(part.size(), 65'536U);
}

TEST_F(Decode, UpstreamMayCompleteWhileMuchIsLeft) {
  // Each of these bytes is four characters, so the output fills its room too.
  const auto codec = detail::Encoding{"TSCII"}.make_codec();
  codec->feed(Bytes{std::string(40'000, '\x82')});
  std::size_t size = codec->step().size();
  codec->end(detail::Codec::Ending::complete);
  while (codec->busy()) size += codec->step().size();
  EXPECT_EQ(size, 40'000U * 12);
}

TEST_F(Decode, BadBytesFailAfterTheTextBeforeThem) {
  const std::string advice = " (give format::decode the encoding that it was saved in)";
  EXPECT_EQ(read("ab\x81z", format::decode("WINDOWS-1252")),
            (Texts{"ab", "fails: after 2 bytes, the text is not WINDOWS-1252" + advice}));
  EXPECT_EQ(read("a\0b"s, format::decode("UTF-16LE")),
            (Texts{"a", "fails: after 2 bytes, the text ends within a character of UTF-16LE" + advice}));
  EXPECT_THROW(format::decode("Klingon"), std::invalid_argument);
  EXPECT_THROW(format::decode(""), std::invalid_argument);
}

TEST_F(Decode, IsTheWayOutThatEveryReaderNames) {
  const std::string log = "h - K\xF6ln [01/Jan/1970:00:00:01 +0000] \"-\" 408 -\n";
  for (const auto& [reader, text] : std::vector<std::pair<ByteFlow, std::string>>{
           {csv(), "city\nK\xF6ln\n"},
           {csv(), "K\xF6ln\n1\n"},
           {json(), "{\"a\":1,\"city\":\"K\xF6ln\"}\n"},
           {w3c(), "#Fields: date uri\n2024-05-01 /cities/by-name/\xF6\n"},
           {apache(), log}}) {
    EXPECT_THAT(fault(text, reader), HasSubstr("the text is not UTF-8 (put format::decode before"));
    const Texts clean = read(text, format::decode("ISO-8859-1") | reader);
    EXPECT_THAT(clean, testing::ElementsAre(testing::Not(HasSubstr("fails"))));

    std::string little;
    for (const char c : text) little += {c, '\0'};
    EXPECT_THAT(fault("\xFF\xFE" + little, reader), HasSubstr("format::decode(\"UTF-16\")"));
    EXPECT_THAT(fault(little, reader), HasSubstr("UTF-16LE"));
    EXPECT_THAT(fault('\0' + little, reader), HasSubstr("UTF-16BE"));
    EXPECT_EQ(read("\xFF\xFE" + little, format::decode("UTF-16") | reader, 3), clean);
  }
}

}  // namespace
}  // namespace penstock::decode_test
