#include <penstock/connect/modbus_simulated.hpp>

#include <penstock/connect/detail/modbus_frames.hpp>

#include <array>
#include <cerrno>
#include <map>
#include <mutex>
#include <new>
#include <utility>

namespace penstock::modbus {

class SimulatedUnits::Memory {
 public:
  Memory(const std::vector<int>& units, int size) : size_(size) {
    require(size >= 1 && size <= 65536, "a simulated unit has from 1 to 65,536 addresses");
    for (const int unit : units) {
      require(unit >= 1 && unit <= 247, "a simulated unit needs a number from 1 to 247");
      Mapping mapping{modbus_mapping_new(size, size, size, size), modbus_mapping_free};
      if (!mapping) throw std::bad_alloc{};
      units_.emplace(unit, std::move(mapping));
    }
  }

  /// Calls `use` with a span of bits or of registers.
  void with(int unit, Table table, int address, std::int64_t count, auto use) {
    require(units_.contains(unit), "there is no simulated unit of this number");
    require(address >= 0 && count >= 0 && address + count <= size_, "a simulated unit has no such address");
    const modbus_mapping_t& tables = *units_.at(unit);
    const auto use_part_of = [&](auto* cells) { use(std::span{cells + address, cells + address + count}); };
    const std::lock_guard lock{mutex_};
    if (detail::holds_bits(table)) {
      use_part_of(table == Table::coils ? tables.tab_bits : tables.tab_input_bits);
    } else {
      use_part_of(table == Table::holding_registers ? tables.tab_registers : tables.tab_input_registers);
    }
  }

  /// Answers `input` and clears it, unless it is only the start of a request.
  std::string answer(std::string& input) {
    const int addressed = static_cast<unsigned char>(input.front());
    const std::lock_guard lock{mutex_};
    std::string reply;
    for (const auto& [unit, tables] : units_) {
      if (addressed != unit && addressed != MODBUS_BROADCAST_ADDRESS) continue;
      const auto result = frames_.run(unit, input, [mapping = tables.get()](modbus_t* server) {
        std::array<std::uint8_t, MODBUS_MAX_ADU_LENGTH> request{};
        const int size = modbus_receive(server, request.data());
        return size <= 0 ? size : modbus_reply(server, request.data(), size, mapping);
      });
      if (result.error == ETIMEDOUT) return {};
      reply = result.output;
    }
    input.clear();
    return reply;
  }

 private:
  using Mapping = std::unique_ptr<modbus_mapping_t, decltype(&modbus_mapping_free)>;

  int size_;
  std::map<int, Mapping> units_;
  std::mutex mutex_;
  detail::RtuFrames frames_;
};

SimulatedUnits::SimulatedUnits(const std::vector<int>& units, int size)
    : memory_(std::make_shared<Memory>(units, size)) {}

void SimulatedUnits::set(int unit, Table table, int address, const Registers& values) const {
  memory_->with(unit, table, address, std::ssize(values), [&]<class Cell>(std::span<Cell> cells) {
    for (std::size_t i = 0; i < cells.size(); ++i)
      cells[i] = static_cast<Cell>(detail::holds_bits(table) ? values[i] != 0 : values[i]);
  });
}

Registers SimulatedUnits::get(int unit, Table table, int address, int count) const {
  Registers values;
  memory_->with(unit, table, address, count, [&](auto cells) { values.assign(cells.begin(), cells.end()); });
  return values;
}

testkit::SimulatedDevice SimulatedUnits::plug_in() const {
  return testkit::SimulatedDevice{firmware(), {.lines = false}};
}

testkit::SimulatedDevice::Firmware SimulatedUnits::firmware() const {
  return [memory = memory_, input = std::string{}](const std::string& bytes) mutable {
    input += bytes;
    return input.empty() ? input : memory->answer(input);
  };
}

}  // namespace penstock::modbus
