#include <contract/contract.hpp>
#include <penstock/format/decode.hpp>
#include <penstock/format/framing.hpp>
#include <penstock/format/gzip.hpp>
#include <penstock/io/file.hpp>
#include <penstock/io/iostream.hpp>
#include <penstock/io/signals.hpp>
#include <penstock/io/tcp.hpp>
#include <penstock/io/udp.hpp>

namespace penstock::contract {
namespace {

Flow<Item, Bytes> on_text(const char* text, const Flow<Bytes, Bytes>& under_test) {
  return flow::map([bytes = Bytes{text}](Item /*x*/) { return bytes; }) | under_test;
}

std::shared_ptr<std::iostream> short_text() { return std::make_shared<std::stringstream>("abc"); }

FLOW_CONTRACT(lines, on_text("a\nb\nc", framing::lines()));
FLOW_CONTRACT(delimiter, on_text("a;b;", framing::delimiter(";")));
FLOW_CONTRACT(length_prefix, on_text("ab", framing::encode_length_prefix() | framing::length_prefix()));
FLOW_CONTRACT(length_field, on_text("\1a\2bc", framing::length_field({.size = 1})));
FLOW_CONTRACT(cobs, on_text("ab", framing::encode_cobs() | framing::cobs()));
FLOW_CONTRACT(slip, on_text("ab", framing::encode_slip() | framing::slip()));
FLOW_CONTRACT(json_objects, on_text("{} {}", framing::json_objects()));
FLOW_CONTRACT(decode, on_text("K\xF6ln", format::decode("ISO-8859-1")));
FLOW_CONTRACT(gzip, on_text("ab", compression::gzip({.flush = true}) | compression::gunzip()),
              .allocates = "a block for many chunks");
FLOW_CONTRACT(deflate, on_text("ab", compression::deflate() | compression::inflate()));

SOURCE_CONTRACT(file_read, Source<Bytes>{file::read("/proc/version", {.chunk_size = 8})}, .brief = true);
SOURCE_CONTRACT(file_follow, Source<Bytes>{file::follow("/proc/version", {.every = 400ms})}, .endless = true,
                .brief = true);
SOURCE_CONTRACT(file_glob, file::glob("/dev/nul?"), .brief = true);
SOURCE_CONTRACT(from_istream, source::from_istream(short_text), .brief = true);
SOURCE_CONTRACT(signals, source::signals({SIGUSR2}), .endless = true, .brief = true);
SOURCE_CONTRACT(udp_receive, udp::receive(), .endless = true, .brief = true);
SOURCE_CONTRACT(tcp_bind, tcp::bind(), .endless = true, .brief = true);

SINK_CONTRACT(file_write, on_text("a\n", framing::lines()) | file::write("/dev/null"));
SINK_CONTRACT(file_rotate, on_text("a\n", framing::lines()) | file::rotate("/dev/null"));
SINK_CONTRACT(to_ostream, on_text("a\n", framing::lines()) | sink::to_ostream(short_text));

}  // namespace
}  // namespace penstock::contract
