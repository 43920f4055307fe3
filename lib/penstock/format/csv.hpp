#pragma once

#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/format/detail/csv_parser.hpp>
#include <penstock/format/detail/csv_writer.hpp>

#include <string>
#include <vector>

namespace penstock {

namespace detail {

template <ByteChunk In>
struct ReadCsv : Stage<In, format::Record> {
  CsvParser parser;
  Bytes chunk{};
  InputBreak input_break{};
  bool last_due = false;
  bool joins = false;

  Ack push(In&& bytes, auto& next) {
    if (parser.needs_header() && is_behind_acknowledgements(next.context())) {
      return next.fail(std::make_exception_ptr(
          CannotSave{next.context().name() +
                     " follows a source that acknowledges, but keeps a header that a crash would "
                     "lose (run the stream with Checkpoints, or give `columns`)"}));
    }
    chunk = to_bytes(std::move(bytes));
    joins = joins || parser.within_row();
    return ready(next);
  }
  // What is left when shutdown cut the source short is only the start of a record.
  void complete(auto& next) { last_due = input_break.is_true_end(next.context()); }
  [[nodiscard]] bool holding() const { return !chunk.empty() || last_due; }
  [[nodiscard]] std::size_t backlog() const {
    return !chunk.empty() || parser.within_row() ? unknown_backlog : 0;
  }
  [[nodiscard]] bool joins_inputs() const { return joins; }

  void persist(Archive& archive) {
    parser.persist(archive, chunk);
    input_break.persist(archive);
  }

  // Supervision is not asked: `skip_bad` is the way to skip.
  Ack ready(auto& next) try {
    while (holding()) {
      if (!next.wants() || !next.context().keep_going()) return Ack::pause;
      const bool last = chunk.empty() && std::exchange(last_due, false);
      if (last && input_break.take()) parser.forget_row();
      if (auto record = last ? parser.finish() : parser.read(chunk)) {
        next.push(std::move(*record));
      }
    }
    if (input_break.take()) parser.forget_row();
    return next.ready();
  } catch (const BadRecord&) {
    return next.fail(std::current_exception());
  }
};

template <class In, bool Aloud>
auto needs(Generic<ReadCsv>* /*stage*/) {
  PENSTOCK_NEED_BYTES("format::csv", In)
  return Met{};
}

template <CsvFields In>
struct WriteCsv : Stage<In, Bytes> {
  CsvWriter writer;
  bool header_due;

  static LeadsTo leads_to(LeadsTo after) { return before_an_encoder(after); }
  [[nodiscard]] bool holding() const { return header_due; }
  Ack ready(auto& next) {
    if (next.wants() && std::exchange(header_due, false)) next.push(writer.header());
    return next.ready();
  }
  Ack push(In&& row, auto& next) { return next.push(writer.line_of(row)); }

  // Unless the sink goes back to the save, its output begins anew. A file leaves out a header that it has.
  void persist(Archive& archive) {
    bool was_due = header_due;
    archive(was_due);
    if (archive.replays()) header_due = was_due;
  }
};

template <class In, bool Aloud>
auto needs(Generic<WriteCsv>* /*stage*/) {
  PENSTOCK_NEED("format::to_csv: an element must be a Record, a field, or a tuple or range of fields",
                CsvFields<In>)
  return Met{};
}

}  // namespace detail

namespace format {

/// Reads CSV (RFC 4180) or TSV, whose first row names the columns. It takes a byte-order mark, any line
/// ending, and commas, semicolons or tabs. It passes over empty rows, a title, and a header that comes
/// again. A row that is not UTF-8, or has stray quotes or the wrong number of fields, is a `BadRecord`,
/// unless `skip_bad` is given.
///
///     source::single(Bytes{"city;people\r\n\"Bonn; Beuel\";67\r\n"}) | format::csv() |
///         flow::map([](format::Record row) { return std::string{row["city"]}; })   // Bonn; Beuel
///
/// Emits          a `Record` for each row
/// Backpressures  until the chunk's rows are used up
/// Completes      when upstream has, after the last row
/// Cancels        when downstream does
/// Holds          one chunk, the header, and up to `max_length` of a row, with 16 bytes for each field
inline auto csv(CsvOptions options = {}, Where where = Where::current()) {
  return flow::make<detail::ReadCsv>({"format::csv", where}, detail::CsvParser{std::move(options)});
}

/// Writes CSV, with quotes where they are needed. A row is a tuple or a range with a field for each of
/// `columns`, a single field, or a `Record`, of which those columns are taken. A field is text, a number, a
/// `std::chrono` date or system time, or a `std::optional` of one. Text such as `=A1` is written as
/// `'=A1`, so that a spreadsheet does not run it.
///
///     source::single(std::tuple{1, 2.5, "a,b"}) | format::to_csv({"id", "volts", "text"}) | framing::lines()
///     // id,volts,text 1,2.5,"a,b"
///
/// Emits          the header, then a line for each row
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          room for the longest line so far
inline auto to_csv(std::vector<std::string> columns, CsvWriteOptions options = {},
                   Where where = Where::current()) {
  return flow::make<detail::WriteCsv>({"format::to_csv", where},
                                      detail::CsvWriter{std::move(columns), options}, options.header);
}

}  // namespace format
}  // namespace penstock
