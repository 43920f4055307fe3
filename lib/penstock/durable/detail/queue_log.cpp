#include <penstock/durable/detail/queue_log.hpp>

#include <penstock/core/log.hpp>
#include <penstock/durable/detail/checksum.hpp>
#include <penstock/io/io_error.hpp>

#include <algorithm>
#include <random>

namespace penstock::detail {
namespace {

std::deque<Segment> segments_in(const Folder& folder) {
  std::deque<Segment> segments;
  for (const Folder::Entry& entry : folder.list()) {
    if (const auto segment = Segment::of(entry)) segments.push_back(*segment);
  }
  std::ranges::sort(segments, {}, &Segment::first);
  return segments;
}

/// For a queue that has no file `head` to go by.
QueueBounds bounds_by_segments(Folder& folder, const std::deque<Segment>& segments) {
  std::random_device random;
  QueueBounds bounds{.queue_id = std::uniform_int_distribution<std::uint64_t>{}(random)};
  if (segments.empty()) return bounds;
  log_message("the queue in " + folder.path() +
              " has lost its file `head`, so elements that were acknowledged may come again");
  if (const auto heading = SegmentHeading::read(folder, segments.back())) bounds.queue_id = heading->queue_id;
  bounds.head = bounds.end = segments.front().first;
  return bounds;
}

}  // namespace

QueueLog::QueueLog(std::unique_ptr<Folder> folder, std::string shape, std::uint64_t segment_bytes)
    : folder_(std::move(folder)),
      heading_{.shape = std::move(shape)},
      shape_checksum_(checksum(heading_.shape)),
      segment_bytes_(segment_bytes),
      segments_(segments_in(*folder_)) {
  const std::optional<QueueBounds> noted = QueueBounds::read(*folder_);
  bounds_ = noted ? *noted : bounds_by_segments(*folder_, segments_);
  heading_.queue_id = bounds_.queue_id;
  bytes_ = bounds_.records().size();
  for (const Segment& segment : segments_) bytes_ += segment.size;

  recover_last_segment();
  learn_shapes();
  remove_empty_last_segments();
  sync_bounds();
  folder_->sync();
  remove_before(bounds_.head);
}

void QueueLog::recover_last_segment() {
  if (segments_.empty()) return;
  const Segment& last = segments_.back();
  bounds_.end = std::max(bounds_.end, last.first);
  SegmentHeading::read(*folder_, last);  // which refuses a newer format
  std::unique_ptr<Folder::File> file = folder_->open(last.name());
  if (!file) return;
  file->sync();  // its writer may have been killed before it did this

  RecordReader records{std::move(file), last.first};
  std::uint64_t whole_bytes = 0;
  while (const auto record = records.next(last.size)) {
    whole_bytes += sizeof(RecordHeader) + record->payload.size();
    if (record->index != not_an_element) bounds_.end = std::max(bounds_.end, last.first + record->index + 1);
  }
  if (whole_bytes < last.size) {
    log_message(path() + '/' + last.name() + " has " + std::to_string(last.size - whole_bytes) +
                " bytes that are damaged, or were being written when the program stopped");
  }
}

// The next segment will begin at their number.
void QueueLog::remove_empty_last_segments() {
  while (!segments_.empty() && segments_.back().first == bounds_.end) {
    folder_->remove(segments_.back().name());
    bytes_ -= segments_.back().size;
    segments_.pop_back();
  }
}

void QueueLog::learn_shapes() {
  known_shapes_.emplace(shape_checksum_, std::nullopt);
  for (std::size_t i = 0; i < segments_.size(); ++i) {
    const bool is_empty = end_of(i) <= std::max(bounds_.head, segments_[i].first);
    if (is_empty || known_shapes_.contains(segments_[i].shape_checksum)) continue;
    const auto written = SegmentHeading::read(*folder_, segments_[i]);
    if (!written) continue;
    const auto translation = Translation::between(written->shape, heading_.shape);
    if (!translation) {
      malformed("the queue in " + path() +
                " holds elements of another type: " + Translation::misfit(written->shape, heading_.shape) +
                " (empty it with the program that wrote them, or use another folder)");
    }
    known_shapes_.emplace(segments_[i].shape_checksum, translation);
  }
}

// The elements are safe without it, and a queue must be able to open and to shrink on a full disk.
void QueueLog::note_bounds(Sync sync) noexcept try {
  if (!bounds_file_) bounds_file_ = folder_->open(QueueBounds::file_name);
  if (!bounds_file_) bounds_file_ = folder_->create(QueueBounds::file_name);
  if (noted_bounds_ != bounds_) bounds_file_->write(0, bounds_.records());
  noted_bounds_ = bounds_;
  if (sync == Sync::now) bounds_file_->sync();
  bounds_failing_ = false;
} catch (...) {
  noted_bounds_.reset();
  if (!std::exchange(bounds_failing_, true)) log_exception("a queue cannot note what is acknowledged: ");
}

void QueueLog::append(std::span<char> records) {
  while (!records.empty()) records = records.subspan(append_to_one_segment(records));
  note_bounds(Sync::later);
}

std::size_t QueueLog::append_to_one_segment(std::span<char> records) {
  const bool is_new = !growing_;
  const Segment before = is_new ? Segment{bounds_.end, shape_checksum_} : segments_.back();
  const std::string heading = is_new ? heading_.records(before) : "";
  const std::uint64_t offset = before.size + heading.size();

  std::uint64_t end = bounds_.end;
  std::size_t length = 0;
  do {
    const auto index = static_cast<std::uint32_t>(end++ - before.first);
    length += seal_record(&records[length], index, before.first + offset + length);
  } while (length < records.size() && offset + length < segment_bytes_);

  try {
    if (is_new) growing_ = folder_->create(before.name());
    if (is_new) growing_->write(0, heading);
    growing_->write(offset, {records.data(), length});
    growing_->sync();
    if (is_new) folder_->sync();
  } catch (...) {
    abandon(before);
    throw;
  }

  if (is_new) segments_.push_back(before);
  segments_.back().size = offset + length;
  bytes_ += heading.size() + length;
  bounds_.end = end;
  if (offset + length >= segment_bytes_) growing_.reset();
  return length;
}

// After a sync has failed, a later one may succeed though the bytes are lost. So the file gets no more.
void QueueLog::abandon(const Segment& segment) noexcept try {
  const std::unique_ptr<Folder::File> file = std::move(growing_);
  if (!file) return;
  if (segment.size == 0) {
    folder_->remove(segment.name());
  } else {
    file->truncate(segment.size);
  }
} catch (...) {
  log_exception("a queue cannot take back a write that failed: ");
}

void QueueLog::remove_before(std::uint64_t number) {
  bounds_.head = std::clamp(number, bounds_.head, bounds_.end);
  note_bounds(Sync::later);
  const auto oldest_is_spent = [this] {
    return !segments_.empty() && end_of(0) <= bounds_.head && !(growing_ && segments_.size() == 1);
  };
  if (oldest_is_spent()) sync_bounds();  // or after a power cut the segment would seem to be missing
  while (oldest_is_spent()) {
    if (cursor_ && cursor_->segment == segments_.front().first) cursor_.reset();
    folder_->remove(segments_.front().name());
    bytes_ -= segments_.front().size;
    segments_.pop_front();
  }
}

std::uint64_t QueueLog::end_of(std::size_t segment) const {
  return segment + 1 < segments_.size() ? segments_[segment + 1].first : bounds_.end;
}

QueueChunk QueueLog::read(std::uint64_t from) {
  from = std::clamp(from, bounds_.head, bounds_.end);
  const auto after = std::ranges::upper_bound(segments_, from, {}, &Segment::first);
  std::size_t index =
      after == segments_.begin() ? 0 : static_cast<std::size_t>(after - segments_.begin()) - 1;

  QueueChunk chunk;
  for (; chunk.elements.empty() && index < segments_.size(); ++index) chunk = read_segment(index, from);
  if (chunk.elements.empty()) chunk.first = bounds_.end;
  report_missing(from, chunk.first);
  return chunk;
}

QueueChunk QueueLog::read_segment(std::size_t index, std::uint64_t from) {
  constexpr std::size_t chunk_bytes = 256 << 10;
  const Segment& segment = segments_[index];
  const std::uint64_t end = end_of(index);
  const auto shape = known_shapes_.find(segment.shape_checksum);
  if (shape == known_shapes_.end()) return {};

  // It is put back only if nothing throws, so that the next read does not go on from the middle of a chunk.
  std::optional<Cursor> cursor = std::exchange(cursor_, std::nullopt);
  if (!cursor || cursor->segment != segment.first || cursor->next > from) {
    SegmentHeading::read(*folder_, segment);  // which refuses a newer format
    std::unique_ptr<Folder::File> file = folder_->open(segment.name());
    if (!file) return {};
    cursor = Cursor{segment.first, from, {std::move(file), segment.first}};
  }

  QueueChunk chunk{.translation = shape->second};
  std::optional<RecordReader::Record>& record = cursor->ahead;
  for (std::size_t bytes = 0; bytes < chunk_bytes; record.reset()) {
    if (!record) record = cursor->records.next(segment.size);
    if (!record) break;
    const std::uint64_t number = segment.first + record->index;
    if (record->index == not_an_element || number < from || number >= end) continue;
    if (chunk.elements.empty()) chunk.first = number;
    if (number != chunk.end()) break;
    bytes += sizeof(RecordHeader) + record->payload.size();
    chunk.elements.push_back(std::move(record->payload));
  }
  cursor->next = std::max(from, chunk.end());
  cursor_ = std::move(cursor);
  return chunk;
}

void QueueLog::report_missing(std::uint64_t from, std::uint64_t to) {
  from = std::max(from, reported_until_);
  if (from >= to) return;
  reported_until_ = to;
  damaged_ += to - from;
  log_message("the queue in " + path() + " has lost " + std::to_string(to - from) +
              " of its elements, from number " + std::to_string(from) + " on: a file is damaged or missing");
}

}  // namespace penstock::detail
