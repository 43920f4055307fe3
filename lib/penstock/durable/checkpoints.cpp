#include <penstock/durable/checkpoints.hpp>

#include <penstock/core/context.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/durable/detail/save_store.hpp>

#include <array>

namespace penstock {

namespace {

class SaveFolder final : public detail::SaveTarget {
 public:
  explicit SaveFolder(const std::string& path) : store_(std::make_shared<detail::SaveStore>(path)) {}

  std::optional<detail::Save> load() override {
    std::optional<Bytes> bytes = store_->load();
    if (!bytes) return std::nullopt;
    try {
      return detail::decode_save(*std::move(bytes));
    } catch (const Malformed& fault) {
      throw Malformed{"cannot read the save in " + store_->path() + ": " + fault.what()};
    }
  }

  Future<void> store(detail::Save save, Context& context) override {
    // The folder is unlocked before the lease is back, so the next run can have it once this one's future is
    // ready.
    struct Job {
      detail::Lease lease;
      std::shared_ptr<detail::SaveStore> store;
      detail::Save save;

      void operator()() const {
        const std::string bytes = detail::encode_save(save);
        store->store(std::array{std::string_view{bytes}});
      }
    };
    return context.engine().spawn_blocking(Job{context.lease(), store_, std::move(save)});
  }

 private:
  std::shared_ptr<detail::SaveStore> store_;
};

}  // namespace

Checkpoints::Checkpoints(std::string folder, const CheckpointOptions& options)
    : SavePlan(options), folder_(std::move(folder)) {
  require(!folder_.empty(), "checkpoints need a folder");
}

std::unique_ptr<detail::SaveTarget> Checkpoints::open() const {
  return std::make_unique<SaveFolder>(folder_);
}

}  // namespace penstock
