# What the tests of brokers and the manual's programs need besides the libraries: servers, and the gateway.
find_program(PENSTOCK_MOSQUITTO mosquitto PATHS /usr/sbin REQUIRED)
find_program(PENSTOCK_MOSQUITTO_PASSWD mosquitto_passwd REQUIRED)
find_program(PENSTOCK_OPENSSL openssl REQUIRED)

target_link_libraries(connect_tests PRIVATE penstock::mqtt penstock::kafka penstock::tls PkgConfig::penstock_rdkafka)
target_compile_definitions(connect_tests PRIVATE MOSQUITTO="${PENSTOCK_MOSQUITTO}" OPENSSL="${PENSTOCK_OPENSSL}"
                                                 MOSQUITTO_PASSWD="${PENSTOCK_MOSQUITTO_PASSWD}")

set(gateway "")
if(TARGET gateway_example)
  add_dependencies(connect_tests gateway_example)
  set(gateway $<TARGET_FILE:gateway_example>)
endif()
target_compile_definitions(connect_tests PRIVATE GATEWAY_EXAMPLE="${gateway}")

add_library(c11_threads OBJECT ../support/c11_threads.cpp)
target_link_libraries(c11_threads PRIVATE penstock::penstock)
target_link_libraries(connect_tests PRIVATE c11_threads)
