#include <penstock/io/serial_port.hpp>

#include <penstock/io/detail/serial_dialogue.hpp>

namespace penstock::serial {

Port::Port(const std::string& path, const Options& options)
    : Port{std::make_unique<detail::SerialDialogue>(path, options)} {
  dialogue_->open();
}
Port::Port(std::unique_ptr<detail::SerialDialogue> dialogue) : dialogue_{std::move(dialogue)} {}
Port::Port(Port&&) noexcept = default;
Port& Port::operator=(Port&&) noexcept = default;
Port::~Port() = default;

std::string Port::request(std::string_view bytes, const RequestOptions& options) {
  return dialogue_->request(bytes, options);
}
void Port::write(std::string_view bytes, std::optional<Duration> timeout) {
  dialogue_->write(bytes, timeout);
}
void Port::wait_until_sent(std::optional<Duration> timeout) { dialogue_->wait_until_sent(timeout); }
std::string Port::read_line(std::optional<Duration> timeout) { return dialogue_->read_line(timeout); }
Bytes Port::read_some(std::size_t limit, std::optional<Duration> timeout) {
  if (limit == 0) throw PortError{"cannot read from " + path() + ": the limit must be above 0"};
  return Bytes{dialogue_->read_between(1, limit, timeout)};
}
Bytes Port::read_exact(Count count, std::optional<Duration> timeout) {
  return Bytes{dialogue_->read_between(count.value, count.value, timeout)};
}
Bytes Port::read_until(std::string_view delimiter, std::optional<Duration> timeout) {
  if (delimiter.empty()) throw PortError{"cannot read from " + path() + ": the delimiter is empty"};
  return Bytes{dialogue_->read_until(delimiter, timeout)};
}
Bytes Port::read_frame(Duration silence, std::optional<Duration> timeout) {
  return Bytes{dialogue_->read_frame(silence, timeout)};
}
void Port::set_dtr(bool raised) { dialogue_->wire().set(terminal::Control::dtr, raised); }
void Port::set_rts(bool raised) { dialogue_->wire().set(terminal::Control::rts, raised); }
const std::string& Port::path() const noexcept { return dialogue_->wire().path(); }
void Port::begin_exchange() { dialogue_->begin_exchange(*this); }
void Port::end_exchange() noexcept { dialogue_->end_exchange(); }
void Port::abandon_exchange() noexcept { dialogue_->abandon_exchange(); }
void Port::interrupt() noexcept { dialogue_->wire().interrupt(); }

}  // namespace penstock::serial
