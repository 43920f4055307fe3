// uno FIRMWARE.elf: an ATmega328P in simavr, on a pseudo-terminal, no faster than a real one. Opening the
// port resets it. Each byte on standard input is the new level of pins 0 to 7; it ends when that does.
#include <avr_uart.h>
#include <fcntl.h>
#include <sim_avr.h>
#include <sim_elf.h>

#include <chrono>
#include <cstdint>
#include <thread>

#include "terminal.hpp"

namespace {

using namespace std::chrono_literals;
using Cycles = std::chrono::duration<std::int64_t, std::ratio<1, 16'000'000>>;

constexpr int pind_address = 0x29;

int device = -1;
bool uart_has_room = true;
std::uint8_t pins = 0xFF;

void transmit(avr_irq_t* /*irq*/, std::uint32_t value, void* /*unused*/) {
  const auto byte = static_cast<char>(value);
  if (::write(device, &byte, 1) != 1) std::perror("uno");
}

bool port_is_open() {
  if (events_of(STDIN_FILENO) != 0 && ::read(STDIN_FILENO, &pins, 1) != 1) std::_Exit(0);
  return (events_of(device) & POLLHUP) == 0;
}

void run_while_open(avr_t* chip, avr_irq_t* uart) {
  std::this_thread::sleep_for(300ms);  // the bootloader, which eats what is sent meanwhile
  for (char byte = 0; ::read(device, &byte, 1) == 1;) continue;
  avr_reset(chip);
  uart_has_room = true;
  std::uint32_t no_flags = 0;
  avr_ioctl(chip, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);

  const auto start = std::chrono::steady_clock::now() - Cycles{chip->cycle};
  while (port_is_open()) {
    chip->data[pind_address] = pins;
    for (std::uint8_t byte = 0; uart_has_room && ::read(device, &byte, 1) == 1;)
      avr_raise_irq(uart + UART_IRQ_INPUT, byte);
    for (const auto end = chip->cycle + 4000; chip->cycle < end;) {
      if (avr_run(chip) >= cpu_Done) std::_Exit(1);
    }
    std::this_thread::sleep_until(start + Cycles{chip->cycle});
  }
}

}  // namespace

int main(int argc, char** argv) {
  device = announce_terminal();
  ::fcntl(device, F_SETFL, O_NONBLOCK);
  static elf_firmware_t firmware;
  if (argc != 2 || elf_read_firmware(argv[1], &firmware) != 0) return 1;
  firmware.frequency = Cycles::period::den;
  avr_t* const chip = avr_make_mcu_by_name("atmega328p");
  avr_init(chip);
  avr_load_firmware(chip, &firmware);

  avr_irq_t* const uart = avr_io_getirq(chip, AVR_IOCTL_UART_GETIRQ('0'), 0);
  avr_irq_register_notify(uart + UART_IRQ_OUTPUT, transmit, nullptr);
  avr_irq_register_notify(
      uart + UART_IRQ_OUT_XON, [](avr_irq_t*, std::uint32_t, void*) { uart_has_room = true; }, nullptr);
  avr_irq_register_notify(
      uart + UART_IRQ_OUT_XOFF, [](avr_irq_t*, std::uint32_t, void*) { uart_has_room = false; }, nullptr);
  for (;; std::this_thread::sleep_for(1ms)) {
    if (port_is_open()) run_while_open(chip, uart);
  }
}
