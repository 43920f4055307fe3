#include <penstock/remote/detail/middleman.hpp>

#include <penstock/core/fifo.hpp>
#include <penstock/core/log.hpp>
#include <penstock/remote/detail/gate.hpp>
#include <penstock/remote/detail/write_buffer.hpp>
#include <penstock/remote/errors.hpp>
#include <penstock/runtime/detail/caf_io.hpp>

#include <caf/io/basp/version.hpp>
#include <caf/io/basp_broker.hpp>
#include <caf/io/broker.hpp>
#include <caf/io/doorman.hpp>
#include <caf/io/scribe.hpp>
#include <caf/send.hpp>

#include <latch>
#include <map>
#include <optional>
#include <set>

namespace penstock::remote::detail {
namespace {

namespace io = caf::io;
namespace caf_compat = penstock::detail::caf_compat;
using caf_compat::Buffer;
using caf_compat::deliver;
using caf_compat::pointer_to;

constexpr const Dialect& own_dialect =
    io::basp::version == caf_1_dialect.version ? caf_1_dialect : caf_0_17_dialect;
static_assert(own_dialect.version == io::basp::version,
              "this CAF has a version of BASP that the gate does not know");

struct Config : caf::actor_system_config {
  explicit Config(Sockets& all);
  Sockets& sockets;
};

/// The middleman's event loop. It opens no socket of its own accord, so CAF reaches only the scribes
/// and the doorman below.
class Multiplexer final : public caf_compat::Loop {
 public:
  explicit Multiplexer(caf::actor_system* system)
      : Loop(system), sockets_(static_cast<const Config&>(system->config()).sockets) {}

  void exec_later(caf::resumable* job) override {
    if (job->subtype() != caf::resumable::io_actor && job->subtype() != caf::resumable::function_object) {
      return pass_to_workers(job);
    }
    sockets_.post([this, job] {
      constexpr std::size_t messages_in_a_turn = 512 * Socket::reads_in_a_turn;  // more than those can bring
      if (job->resume(this, messages_in_a_turn) == caf::resumable::resume_later) return exec_later(job);
      intrusive_ptr_release(job);
    });
  }

  supervisor_ptr make_supervisor() override { return std::make_unique<Release>(sockets_); }
  void run() override { sockets_.run(); }
  bool try_run_once() override { return false; }  // these two are for manual multiplexing, which is off
  void run_once() override {}

  using Descriptor = io::network::native_socket;
  using Datagrams = io::datagram_servant_ptr;
  io::scribe_ptr new_scribe(Descriptor) override { return nullptr; }
  io::doorman_ptr new_doorman(Descriptor) override { return nullptr; }
  Datagrams new_datagram_servant(Descriptor) override { return nullptr; }
  Datagrams new_datagram_servant_for_endpoint(Descriptor, const io::network::ip_endpoint&) override {
    return nullptr;
  }
  caf::expected<io::scribe_ptr> new_tcp_scribe(const std::string&, std::uint16_t) override { return no; }
  caf::expected<io::doorman_ptr> new_tcp_doorman(std::uint16_t, const char*, bool) override { return no; }
  caf::expected<Datagrams> new_remote_udp_endpoint(const std::string&, std::uint16_t) override { return no; }
  caf::expected<Datagrams> new_local_udp_endpoint(std::uint16_t, const char*, bool) override { return no; }

 private:
  static constexpr caf::sec no = caf::sec::feature_disabled;

  struct Release final : supervisor {
    explicit Release(Sockets& all) : sockets(all) {}
    ~Release() override {
      sockets.post([&all = sockets] { all.release(); });
    }
    Sockets& sockets;
  };

  Sockets& sockets_;
};

Config::Config(Sockets& all) : sockets(all) {
  caf_compat::load_middleman<Multiplexer>(*this);
  caf_compat::set(*this, "scheduler.max-threads", 1);
  caf_compat::set(*this, "scheduler.policy", caf_compat::word("sharing"));  // which does not poll
  caf_compat::set(*this, "middleman.workers", 0);  // a string is not worth another thread's time
  caf_compat::set(*this, "middleman.heartbeat-interval", caf::timespan{0});  // a session has its own
  caf_compat::set(*this, "middleman.app-identifiers", std::vector{std::string{application_id}});
}

caf::node_id alias_of(std::uint32_t connection) {
  caf::node_id::default_data::host_id_type host;
  host.fill(Gate::alias_host_byte);
  return caf::make_node_id(connection, host);
}

class Scribe;

/// The one actor of a node that others can reach. It sends and receives the frames of every line,
/// and monitors its counterparts. Being a broker, it runs on the middleman's thread.
class Exchange final : public io::broker {
 public:
  Exchange(caf::actor_config& config, Sockets& all, const Limits& limits, Middleman::PartyFor answer)
      : broker(config), sockets(all), limits_(limits), answer_(std::move(answer)) {}

  caf::behavior make_behavior() override;

  void accept(const std::shared_ptr<Socket>& socket, io::doorman& doorman);
  void call(const Address& address, const Middleman::PartyFor& party_for);
  /// Tells the party that its line is lost, and forgets both.
  void hang_up(const caf::node_id& alias);
  void hang_up_all();
  void verify_again();

  caf::actor basp() { return parent().named_broker<io::basp_broker>(caf_compat::word("BASP")); }

  Sockets& sockets;

 private:
  Scribe& add_line(const std::shared_ptr<Socket>& socket, bool serving, const Middleman::PartyFor& party_for);
  void take(std::string frame);
  void meet(Scribe& line, const caf::strong_actor_ptr& peer);
  auto& spawn_servers() { return caf::actor_cast<io::basp_broker*>(basp())->spawn_servers; }

  Limits limits_;
  Middleman::PartyFor answer_;
  std::map<caf::node_id, caf::intrusive_ptr<Scribe>> lines_;
  std::uint32_t serial_ = 0;
  std::size_t accepted_ = 0;
};

/// A socket as BASP sees it: it reads only what the gate admits.
///
/// BASP would copy each frame on its way out and in. So long frames go round it, in the same form on the
/// wire, and wait for the short ones before them to come out of it.
class Scribe final : public io::scribe, public Line {
 public:
  Scribe(Exchange& exchange, std::shared_ptr<Socket> socket, const Gate::Rules& rules)
      : scribe(io::connection_handle::from_int(rules.connection)),
        alias(alias_of(rules.connection)),
        serving(rules.serving),
        exchange_(exchange),
        keep_exchange_(exchange.ctrl()),
        socket_(std::move(socket)),
        gate_(
            rules, [this](std::vector<char>& part) { hand_over(part); },
            [this](Bytes frame) { arrive(std::move(frame)); }),
        backlog_limit_(3 * rules.frame_limit + (4 << 20)) {
    socket_->on_read = [this](std::size_t length) { return on_read(length); };
    socket_->on_written = [this] { on_written(); };
    socket_->on_closed = [this](const std::string& why) { on_closed(why); };
  }

  void send(Parcel frame) override {
    unsent_.push(std::move(frame));
    send_in_order();
  }
  Socket& socket() override { return *socket_; }

  void configure_read(io::receive_policy::config /*the gate knows*/) override {
    if (std::exchange(reading_, true)) return;
    if (closed) return exchange_.sockets.post([self = lease(), this] { detach(loop(), true); });
    socket_->read(gate_.room(), lease());
  }
  void ack_writes(bool /*enable*/) override {}
  Buffer& rd_buf() override { return *admitted_; }
  Buffer& wr_buf() override { return waiting_.bytes; }

  void flush() override {
    leaving_through_basp_ -= count_frames(waiting_.take_news());
    send_in_order();
    write_soon();
  }

  void graceful_shutdown() override {
    socket_->close("the node was closed");
    detach(loop(), false);
  }
  void remove_from_loop() override {}
  void add_to_loop() override {}
  [[nodiscard]] std::string addr() const override { return socket_->peer().host; }
  [[nodiscard]] std::uint16_t port() const override { return socket_->peer().port; }

  /// Gives the party a frame that has come out of BASP, and the long ones that waited for it.
  void take_from_basp(std::string frame) {
    receive_in_order();
    if (refused) return;
    arriving_.front() = Bytes{std::move(frame)};
    receive_in_order();
  }

  void refuse(const Malformed& error) {
    cause = std::string{"it broke the protocol: "} + error.what();
    refused = true;
    socket_->close(cause);
  }

  const caf::node_id alias;
  const bool serving;
  std::shared_ptr<Party> party;
  caf::strong_actor_ptr peer;
  bool refused = false;
  bool closed = false;
  std::string cause = "the node was closed";

 private:
  caf_compat::ExecutionUnit* loop() { return &exchange_.backend(); }
  /// Keeps this alive. All that are out at one time share one reference.
  std::shared_ptr<void> lease() {
    std::shared_ptr<void> shared = lease_.lock();
    if (shared) return shared;
    ref();
    lease_ = shared = std::shared_ptr<Scribe>{this, [](Scribe* self) { self->deref(); }};
    return shared;
  }

  /// The party gets it after this turn of reads, so that a stream is woken once for all its frames.
  void arrive(Bytes frame) {
    if (arriving_.empty()) exchange_.sockets.post([self = lease(), this] { receive_in_order(); });
    arriving_.push(std::move(frame));
  }

  void receive_in_order() try {
    while (party && !refused && !arriving_.empty() && arriving_.front()) {
      if (!peer) throw Malformed{"it spoke before it was spoken to"};
      party->received(*arriving_.pop());
    }
  } catch (const Malformed& error) {
    refuse(error);
  }

  void hand_over(std::vector<char>& part) {
    if (std::exchange(header_is_next_, !header_is_next_) && is_frame({part.data(), part.size()}))
      arriving_.push(std::nullopt);
    admitted_ = &caf_compat::as_buffer(part, spare_);
    consume(loop(), admitted_->data(), admitted_->size());
  }

  std::span<char> on_read(std::size_t length) {
    try {
      gate_.filled(length);
    } catch (const Malformed& error) {
      refuse(error);
      return {};
    }
    return gate_.room();
  }

  void send_in_order() {
    while (peer && !unsent_.empty()) {
      if (unsent_.front().middle.empty()) {
        ++leaving_through_basp_;
        deliver(peer, caf::make_message(unsent_.pop().joined()), keep_exchange_);
      } else if (leaving_through_basp_ == 0) {
        const Parcel frame = unsent_.pop();
        waiting_.add(before_frame(own_dialect, exchange_.id(), peer->id(), frame.size()), frame);
        write_soon();
      } else {
        return;
      }
    }
  }

  void write_soon() {
    if (waiting_.bytes.size() > backlog_limit_) socket_->close("it does not read what it asks for");
    if (closed || waiting_.bytes.empty() || std::exchange(writing_, true)) return;
    exchange_.sockets.post([self = lease(), this] { write(); });  // after this turn, to write all at once
  }

  void write() {
    std::swap(being_written_, waiting_);
    socket_->write(being_written_.pieces(), lease());
  }

  void on_written() {
    being_written_.clear();
    if (!waiting_.bytes.empty()) return write();
    writing_ = false;
    if (party) party->drained();
  }

  void on_closed(const std::string& why) {
    const auto self = lease();
    closed = true;
    if (!refused) cause = why;
    detach(loop(), true);
    if (!peer) exchange_.hang_up(alias);  // or else when CAF reports the peer as down, after its last frames
  }

  Exchange& exchange_;
  caf::strong_actor_ptr keep_exchange_;
  std::shared_ptr<Socket> socket_;
  std::weak_ptr<void> lease_;
  Gate gate_;
  Buffer* admitted_ = nullptr;
  Buffer spare_;
  bool header_is_next_ = true;
  Fifo<std::optional<Bytes>> arriving_;  // with a gap for each frame that is in BASP
  Fifo<Parcel> unsent_;
  std::size_t leaving_through_basp_ = 0;
  WriteBuffer<Buffer> waiting_;
  WriteBuffer<Buffer> being_written_;
  std::size_t backlog_limit_;
  bool reading_ = false;
  bool writing_ = false;
};

class Doorman final : public io::doorman {
 public:
  explicit Doorman(Exchange& exchange)
      : doorman(io::accept_handle::from_int(1)), exchange_(exchange), keep_exchange_(exchange.ctrl()) {}

  void launch() override {
    exchange_.sockets.accept(
        [this](const std::shared_ptr<Socket>& socket) { exchange_.accept(socket, *this); });
  }
  void graceful_shutdown() override {
    exchange_.sockets.stop_accepting();
    detach(&exchange_.backend(), false);
  }
  bool new_connection() override { return false; }  // the exchange announces each, once it is secure
  void remove_from_loop() override {}
  void add_to_loop() override {}
  [[nodiscard]] std::string addr() const override { return exchange_.sockets.address().host; }
  [[nodiscard]] std::uint16_t port() const override { return exchange_.sockets.address().port; }

 private:
  Exchange& exchange_;
  caf::strong_actor_ptr keep_exchange_;
};

caf::behavior Exchange::make_behavior() {
  return {[this](std::string& frame) { take(std::move(frame)); },
          [this](const caf::node_id& gone) { hang_up(gone); }};
}

void Exchange::take(std::string frame) {
  const auto found = lines_.find(current_sender()->node());
  if (found == lines_.end() || found->second->refused) return;
  Scribe& line = *found->second;
  if (!line.peer && line.serving) meet(line, current_sender());
  line.take_from_basp(std::move(frame));
}

void Exchange::meet(Scribe& line, const caf::strong_actor_ptr& peer) {
  line.peer = peer;
  // The news of its end joins the mailbox, behind its last frames.
  peer->get()->attach_functor([self = caf::strong_actor_ptr{ctrl()}, alias = line.alias](const caf::error&) {
    deliver(self, caf::make_message(alias));
  });
}

Scribe& Exchange::add_line(const std::shared_ptr<Socket>& socket, bool serving,
                           const Middleman::PartyFor& party_for) {
  while (++serial_ == 0 || lines_.contains(alias_of(serial_))) continue;
  const auto line = caf::make_counted<Scribe>(
      *this, socket, Gate::Rules{serving, serial_, id(), limits_.frame.value, own_dialect});
  lines_.emplace(line->alias, line);
  accepted_ += serving ? 1 : 0;
  // BASP looks for the spawn server of each node that has no entry here, and never erases an entry.
  spawn_servers().emplace(line->alias, caf::actor_cast<caf::actor>(this));
  line->party = party_for(*line);
  return *line;
}

void Exchange::accept(const std::shared_ptr<Socket>& socket, io::doorman& doorman) {
  if (accepted_ >= limits_.connections.value) {
    penstock::detail::log_message("refused " + socket->peer().text() + ": the limit of " +
                                  std::to_string(accepted_) + " connections is reached");
    return socket->close("");
  }
  socket->open([this, &doorman, &line = add_line(socket, true, answer_)] {
    doorman.parent()->add_scribe(io::scribe_ptr{&line});
    doorman.new_connection(&backend(), line.hdl());
  });
}

void Exchange::call(const Address& address, const Middleman::PartyFor& party_for) {
  const auto socket = sockets.socket_to(address);
  socket->open([this, &line = add_line(socket, false, party_for)] {
    caf_compat::request(*this, basp(), caf::connect_atom_v, io::scribe_ptr{&line}, line.port())
        .then(
            [this, alias = line.alias](const caf::node_id&, const caf::strong_actor_ptr& peer,
                                       const std::set<std::string>&) {
              const auto found = lines_.find(alias);
              if (found == lines_.end()) return;
              meet(*found->second, peer);
              found->second->party->linked();
            },
            [](const caf::error& /*the socket has closed, and says why*/) {});
  });
}

void Exchange::hang_up(const caf::node_id& alias) {
  const auto entry = lines_.extract(alias);
  if (!entry) return;
  Scribe& line = *entry.mapped();
  line.socket().on_closed = nullptr;
  line.socket().close(line.cause);
  line.closed = true;
  line.peer = nullptr;
  accepted_ -= line.serving ? 1 : 0;
  spawn_servers().erase(entry.key());
  std::exchange(line.party, nullptr)->lost(line.cause);
}

void Exchange::hang_up_all() {
  sockets.stop_accepting();
  while (!lines_.empty()) hang_up(lines_.begin()->first);
}

void Exchange::verify_again() {
  for (const auto& [alias, line] : lines_) line->socket().verify_again();
}

}  // namespace

struct Middleman::System {
  explicit System(Sockets& sockets) : config(sockets) {}
  [[nodiscard]] Exchange& exchange() const { return *caf::actor_cast<Exchange*>(handle); }

  Config config;
  caf::actor_system actors{config};
  caf::actor handle;
};

const Dialect& Middleman::dialect() { return own_dialect; }

Middleman::Middleman(Sockets& sockets, const Limits& limits, PartyFor answer)
    : system_(caf_compat::start_system([&] { return std::make_unique<System>(sockets); })) {
  sockets.post([&system = *system_, &sockets, limits, answer = std::move(answer)] {
    caf::actor_config config{&system.actors.middleman().backend()};
    system.handle = system.actors.spawn_class<Exchange, caf::hidden>(config, sockets, limits, answer);
    const caf::strong_actor_ptr exchange = pointer_to(system.handle);
    system.actors.registry().put(exchange->id(), exchange);
    if (sockets.address().port == 0) return;
    deliver(
        pointer_to(system.exchange().basp()),
        caf::make_message(caf::publish_atom_v, io::doorman_ptr{caf::make_counted<Doorman>(system.exchange())},
                          sockets.address().port, exchange, std::set<std::string>{}));
  });
}

Middleman::~Middleman() {
  std::latch hung_up{1};
  system_->config.sockets.post([&] {
    system_->exchange().hang_up_all();
    caf::anon_send_exit(std::exchange(system_->handle, nullptr), caf::exit_reason::user_shutdown);
    hung_up.count_down();
  });
  hung_up.wait();
  system_.reset();  // which joins the thread, so the latch outlives its last use
}

void Middleman::call(const Address& address, const PartyFor& party_for) {
  system_->exchange().call(address, party_for);
}

void Middleman::verify_again() { system_->exchange().verify_again(); }

}  // namespace penstock::remote::detail
