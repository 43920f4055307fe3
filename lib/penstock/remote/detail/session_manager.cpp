#include <penstock/remote/detail/session_manager.hpp>

#include <penstock/sink/for_each.hpp>
#include <penstock/source/future.hpp>

namespace penstock::remote::detail {
namespace {

NodeOptions checked(NodeOptions options) {
  const auto within = [](Count count, std::size_t least) {
    return count.value >= least && count.value <= 1U << 30;
  };
  const Limits& limits = options.limits;
  require(!options.port || (*options.port >= 0 && *options.port <= 65535), "a port is from 0 to 65535");
  require(!options.host.empty(), "a node's host cannot be empty");
  require(within(limits.frame, least_frame_limit), "the limit of a frame is from 128 KiB to 1 GiB");
  require(within(limits.window_elements, 1) && within(limits.window_bytes, 1), "a window is from 1 to 2^30");
  require(limits.streams.value > 0 && limits.connections.value > 0,
          "a node must allow a connection and a stream");
  for (const Duration deadline : {options.deadlines.connect, options.deadlines.silence}) {
    require(deadline >= least_deadline && deadline <= std::chrono::hours{24},
            "a deadline is from 10 ms to a day");
  }
  return options;
}

Window window_of(const Limits& limits) {
  return {static_cast<std::uint32_t>(limits.window_elements.value),
          static_cast<std::uint32_t>(limits.window_bytes.value)};
}

}  // namespace

SessionManager::SessionManager(Engine& engine, NodeOptions options, const Catalogue& catalogue)
    : engine_(engine),
      catalogue_(catalogue),
      options_(checked(std::move(options))),
      trust_(options_),
      sockets_(Sockets::make(options_, trust_)),
      outbox_(std::make_shared<Outbox>(window_of(options_.limits), options_.limits.state.value,
                                       [this] { sockets_->post([this] { empty_outbox(); }); })),
      middleman_(*sockets_, options_.limits, [this](Line& line) {
        return std::make_shared<Session>(static_cast<Host&>(*this), line, true);
      }) {}

// What is in the outbox by now gets its session before the middleman closes them all.
SessionManager::~SessionManager() { outbox_->close(); }

void SessionManager::reload(const Tls& tls) {
  trust_.reload(tls);
  sockets_->post([this] { middleman_.verify_again(); });
}

std::shared_ptr<Stream> SessionManager::serve(Open request, const std::string& client) {
  if (request.ticket.empty()) return launch(std::move(request), client);
  std::shared_ptr<Stream> link = tickets_->claim(request.ticket);
  if (!link)
    throw std::invalid_argument{"it does not know the ticket (is that address another node from there?)"};
  outbox_->put(link);  // since it may have ended while it had no session
  return link;
}

std::shared_ptr<Stream> SessionManager::launch(Open request, const std::string& client) {
  const Catalogue::Match match = catalogue_.find(request);
  Served served{std::make_shared<Stream>(outbox_, client, true, request.window), request.takes_ticket};
  served.adapters = match.adapters;
  served.pace = request.pace;
  served.wants_report = request.wants_report;
  if (request.is_saved) served.counts = std::make_shared<SavedCounts>();
  std::string code;
  if (request.gives_ticket) {
    served.link = Stream::unclaimed(outbox_);
    code = tickets_->issue(served.link);
    served.client->send(Ticket{code});
  }
  const auto finish = [served, tickets = tickets_, code](const Future<void>& run) {
    if (served.link) {
      tickets->claim(code);
      served.link->finish(nullptr);
    }
    served.client->finish(run.error());
  };
  // User code runs in a stream, since on this thread it could hold up every connection.
  const auto run = [&engine = engine_, offered = match.offered, served, finish,
                    arguments = Bytes{std::move(request.arguments)}](Bytes restoration) {
    const std::optional<Translation>& adapter = served.adapters.arguments;
    Reader in{adapter ? Bytes{adapter->applied_to(arguments)} : arguments};
    Served restored = served;
    restored.restoration = std::move(restoration);
    offered->run(engine, restored, in).on_ready(finish);
  };
  (source::future(request.restores ? served.client->await_restoration() : ready_future(Bytes{})) |
   sink::for_each(run))
      .run(engine_)
      .on_ready([finish](const Future<void>& launched) {
        if (launched.error()) finish(launched);
      });
  return served.client;
}

std::shared_ptr<Session> SessionManager::session_with(const std::string& address) {
  std::shared_ptr<Session>& session = called_[address];
  if (!session) {
    middleman_.call(Address::parse(address), [&](Line& line) {
      return session = std::make_shared<Session>(static_cast<Host&>(*this), line, false);
    });
  }
  return session;
}

void SessionManager::place_call(const std::shared_ptr<Stream>& stream) {
  if (const std::string code = stream->code_asked_for(); !code.empty()) {
    if (const auto own = tickets_->claim(code))
      return local_links_.join(stream, own, options_.limits.frame.value);
    // A client chooses whom a direct link calls, so these calls have a limit.
    if (called_.size() >= options_.limits.connections.value && !called_.contains(stream->peer())) {
      return stream->lose(std::make_exception_ptr(
          Error{"it is at its limit of " + std::to_string(called_.size()) + " connections"}));
    }
  }
  session_with(stream->peer())->attend(stream);
}

void SessionManager::empty_outbox() {
  outbox_->take_all(announced_);
  for (const std::shared_ptr<Stream>& stream : announced_) {
    if (stream->id == 0) {
      place_call(stream);
    } else if (const auto session = stream->session.lock()) {
      session->attend(stream);
    } else {
      local_links_.carry(stream);
    }
  }
  announced_.clear();
}

}  // namespace penstock::remote::detail
