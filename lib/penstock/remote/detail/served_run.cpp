#include <penstock/remote/detail/served_run.hpp>

#include <penstock/core/awaited.hpp>
#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/core/checkpoint/save_plan.hpp>
#include <penstock/remote/detail/saves.hpp>

namespace penstock::remote::detail {
namespace {

using penstock::detail::Save;
using penstock::detail::SavedStage;
using penstock::detail::SaveTarget;

/// The stages of all its saves as one, in which each save is a shard.
Save joined(const Restoration& restoration) {
  const auto count = static_cast<std::uint32_t>(restoration.saves.size());
  Save whole{restoration.replays};
  for (std::uint32_t index = 0; index < count; ++index) {
    if (restoration.saves[index].empty()) throw SaveDoesNotFit{"only some of its shards had started"};
    for (SavedStage& stage : penstock::detail::decode_save(restoration.saves[index]).stages) {
      if (stage.shard.group.empty()) {
        stage.shard = {"", index, count};
      } else if (count != restoration.shards) {
        throw SaveDoesNotFit{"its flow has shards of its own, so it needs the " + std::to_string(count) +
                             " workers that it had"};
      }
      whole.stages.push_back(std::move(stage));
    }
  }
  return whole;
}

/// Saves only when the client asks, and sends the saves there.
class ToClient final : public SaveTarget {
 public:
  ToClient(const Served& served, std::optional<Save> last)
      : stream_(served.client), counts_(served.counts), last_(std::move(last)) {}

  std::optional<Save> load() override { return std::exchange(last_, std::nullopt); }
  bool wants_save(Context& context) override { return stream_->wants_snapshot(context.passive_waker()); }

  // The client may not use it, so the run must be free to make another.
  Future<void> store(Save save, Context& /*context*/) override {
    last_ = std::move(save);
    const Promise<void> done;
    done.set();
    return done.future();
  }

  void acknowledge(const std::function<void()>& sources) override {
    const Save save = *std::exchange(last_, std::nullopt);
    const SnapshotHead head{++serial_, counts_->received, counts_->sent, save.replays};
    if (sources) stream_->hold_until_safe(head.serial, sources);
    if (counts_->output_has_ended) return stream_->forget_request();  // the ending answers it
    stream_->send_state({Bytes{encode(head)}, Bytes{penstock::detail::encode_save(save)}});
  }

 private:
  std::shared_ptr<Stream> stream_;
  std::shared_ptr<const SavedCounts> counts_;
  std::optional<Save> last_;
  std::uint64_t serial_ = 0;
};

class SavedByClient final : public SavePlan {
 public:
  SavedByClient(const Served& served, const Restoration& restoration, bool takes_input)
      : SavePlan({.every = Duration::max(), .max_missed = SIZE_MAX}),  // the client counts them
        served_(served),
        restoration_(restoration),
        takes_input_(takes_input) {}

  [[nodiscard]] std::unique_ptr<SaveTarget> open() const override {
    auto target = std::make_unique<ToClient>(
        served_, restoration_.saves.empty() ? std::nullopt : std::optional{joined(restoration_)});
    target->saves_at_both_ends = !takes_input_;  // the client cannot know that a source is about to end
    return target;
  }

 private:
  const Served& served_;
  const Restoration& restoration_;
  bool takes_input_;
};

}  // namespace

ServedRun::ServedRun(Engine& engine, const Served& served, bool takes_input)
    : served_(served), materializer_(engine) {
  if (served.wants_report) materializer_.stage_with_state = &report_.stage_with_state;
  if (!served.counts) return;

  Restoration restoration;
  if (!served.restoration.empty()) {
    Reader in{served.restoration};
    restoration = read<Restoration>(in);
    in.expect_end();
    if (restoration.shard >= restoration.shards) malformed("it is to be a shard that does not exist");
  }
  shard_ = {"", restoration.shard, restoration.shards};
  materializer_.shard = &shard_;
  materializer_.save_as(SavedByClient{served, restoration, takes_input});
  served.client->watch();
}

void ServedRun::launch() {
  if (served_.wants_report) served_.client->send(report_);
  materializer_.launch();
}

}  // namespace penstock::remote::detail
