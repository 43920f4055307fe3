#include <penstock/hot/detail/playback_input.hpp>

#include <penstock/hot/detail/conductor.hpp>

namespace penstock::detail {

PlaybackInput::PlaybackInput(Conductor& conductor, InputOptions input_options)
    : options(std::move(input_options)), conductor_(conductor) {}

PlaybackInput::~PlaybackInput() = default;

bool PlaybackInput::arrive(TimePoint time) {
  if (time == TimePoint::max()) throw Error{"the time of an event is the end of time"};
  silent_since.reset();
  return conductor_.free_for(time);
}

bool PlaybackInput::admit(TimePoint time) { return conductor_.admit(time, options.late); }

void PlaybackInput::add_topic(std::type_index type) { topics_.push_back(&conductor_.topics().of(type)); }

void PlaybackInput::deliver(std::size_t topic, const void* event) {
  conductor_.topics().deliver(*topics_[topic], event);
}

}  // namespace penstock::detail
