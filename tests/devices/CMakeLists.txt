# The other ends of devices_tests: firmware on a simulated Uno, a libmodbus server, and the examples.
# The tests get the path of each in a macro, which is empty if it cannot be built here.

function(tell_tests macro target)
  set(path "")
  if(TARGET ${target})
    add_dependencies(devices_tests ${target})
    set(path $<TARGET_FILE:${target}>)
  endif()
  target_compile_definitions(devices_tests PRIVATE ${macro}="${path}")
endfunction()

find_program(PENSTOCK_AVR_GCC avr-gcc)
find_path(PENSTOCK_ARDUINO_DIR cores/arduino/Arduino.h PATHS /usr/share/arduino/hardware/arduino/avr)
find_path(PENSTOCK_SIMAVR_DIR sim_avr.h PATH_SUFFIXES simavr)
find_library(PENSTOCK_SIMAVR_LIBRARY simavr)
if(PENSTOCK_AVR_GCC AND PENSTOCK_ARDUINO_DIR AND PENSTOCK_SIMAVR_DIR AND PENSTOCK_SIMAVR_LIBRARY)
  set(core ${PENSTOCK_ARDUINO_DIR}/cores/arduino)
  set(core_sources main.cpp HardwareSerial.cpp HardwareSerial0.cpp Print.cpp Stream.cpp WString.cpp abi.cpp
                   wiring.c wiring_digital.c hooks.c)
  list(TRANSFORM core_sources PREPEND ${core}/)
  foreach(sketch ${CMAKE_CURRENT_SOURCE_DIR}/firmware/bench.ino ${PROJECT_SOURCE_DIR}/examples/arduino/sketch/sketch.ino)
    cmake_path(GET sketch STEM name)
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include <Arduino.h>\n#include \"@sketch@\"\n" @ONLY)
    add_custom_command(
      OUTPUT ${name}.elf DEPENDS ${sketch} VERBATIM
      COMMAND ${PENSTOCK_AVR_GCC} -mmcu=atmega328p -DF_CPU=16000000L -DDECIMAL_DIG=9 -Os -w -std=gnu++11
              -fno-exceptions -fno-threadsafe-statics -ffunction-sections -fdata-sections -Wl,--gc-sections
              -I${core} -I${PENSTOCK_ARDUINO_DIR}/variants/standard
              ${core_sources} ${name}.cpp -o ${name}.elf)
  endforeach()
  add_executable(uno uno.cpp bench.elf sketch.elf)
  target_include_directories(uno SYSTEM PRIVATE ${PENSTOCK_SIMAVR_DIR})
  target_link_libraries(uno PRIVATE ${PENSTOCK_SIMAVR_LIBRARY})
endif()

add_executable(modbus_server modbus_server.cpp)
target_link_libraries(modbus_server PRIVATE PkgConfig::penstock_libmodbus)

tell_tests(UNO uno)
tell_tests(MODBUS_SERVER modbus_server)
tell_tests(ARDUINO_EXAMPLE arduino_example)
tell_tests(MODBUS_EXAMPLE modbus_example)
tell_tests(GPS_EXAMPLE gps_example)
target_compile_definitions(devices_tests PRIVATE CHECKOUT="${PROJECT_SOURCE_DIR}"
                           BENCH_ELF="${CMAKE_CURRENT_BINARY_DIR}/bench.elf" SKETCH_ELF="${CMAKE_CURRENT_BINARY_DIR}/sketch.elf")
