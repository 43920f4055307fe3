#include <penstock/hot/playback.hpp>

#include <penstock/core/checkpoint/saver.hpp>
#include <penstock/hot/detail/conductor.hpp>

namespace penstock {
namespace {

using detail::Conductor;

class Conduct : public Stage<void, std::uint64_t> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // each input has its own policy

  static constexpr bool relays = true;

  explicit Conduct(Conductor* conductor) : conductor_(conductor) {}

  void materialize(Materializer& materializer) { conductor_->prepare(materializer); }
  void start(Context& context) { conductor_->start(context); }
  void persist(Archive& archive) { conductor_->persist(archive); }

  Ack ready(auto& next) {
    if (!conductor_->advance(next.context())) return Ack::pause;
    next.push(conductor_->played());
    return next.fail(conductor_->failure());
  }

 private:
  struct Close {
    void operator()(Conductor* conductor) const { conductor->close(); }
  };

  std::unique_ptr<Conductor, Close> conductor_;
};

const PlaybackOptions& checked(const PlaybackOptions& options) {
  require(options.speed > 0, "a playback needs a speed above zero");
  require(options.buffer.value > 0, "a playback needs a buffer of at least 1");
  return options;
}

}  // namespace

Playback::Playback(Engine& host, const PlaybackOptions& options)
    : Engine(std::make_unique<detail::SerialExecutor>(host.executor()),
             std::make_unique<detail::EventClock>(),
             {.idle = Duration::max()}),  // the executor keeps each thread that it has started
      host_(host),
      conductor_(std::make_unique<Conductor>(
          *this, checked(options), [this] { abort_all("the playback ended before the query did"); })) {}

Playback::Playback(Engine& host, const SavePlan& checkpoints, const PlaybackOptions& options)
    : Playback(host, options) {
  auto& saver = clock().as_event_clock()->saver = std::make_shared<detail::Saver>(checkpoints, host.clock());
  saver->put_first_save_off();
}

Playback::~Playback() {
  if (played_) {
    played_->cancel();
    played_->wait();
  }
  conductor_->close();
  const std::shared_ptr saver = std::move(clock().as_event_clock()->saver);
  abort_and_wait(Aborting::quietly);
  if (saver) saver->stop();
}

void Playback::check_input(const InputOptions& options) const {
  if (played_) throw Error{"cannot add an input to a playback that has been run"};
  require(options.disorder >= Duration::zero(), "an input cannot have a negative disorder");
  require(options.idle > Duration::zero(), "an input needs an idle time above zero");
}

void Playback::add_input(std::unique_ptr<detail::PlaybackInput> input) { conductor_->add(std::move(input)); }

detail::Topics& Playback::topics() { return conductor_->topics(); }

Future<std::uint64_t> Playback::run(Where where) {
  if (played_) throw Error{"this playback has been run before"};
  const auto stream = source::make<Conduct>({"Playback::run", where}, conductor_.get());
  Materializer materializer{host_};
  if (const auto& saver = clock().as_event_clock()->saver) materializer.save_as_last(*saver);
  const auto played = (stream | Blueprint{detail::ResultPart{}}).run_in(materializer);
  materializer.launch();
  return played_.emplace(played);
}

}  // namespace penstock
