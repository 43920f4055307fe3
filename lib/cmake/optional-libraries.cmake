# The libraries that are apart from the main one, so that a program links only what it uses.
include(${CMAKE_CURRENT_LIST_DIR}/optional-library.cmake)

# Its headers name nothing of OpenSSL's, and are installed with the main library's.
optional_library(tls DESCRIPTION "TLS for Penstock's TCP streams"
                 FILES io/tls*.cpp PRIVATE OpenSSL::SSL PC REQUIRES "openssl >= 3")

include(${CMAKE_CURRENT_LIST_DIR}/penstock-remote.cmake) # for the place of CAF's I/O module
get_target_property(boost_headers Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
optional_library(remote DESCRIPTION "Penstock's streams across nodes"
                 FILES remote/* USES tls PUBLIC Boost::headers PRIVATE penstock::caf_io OpenSSL::SSL
                 PC CAF ${PENSTOCK_CAF_IO_LIBRARY} HEADERS ${boost_headers} UNITY)
set_source_files_properties(penstock/remote/detail/middleman.cpp penstock/remote/detail/sockets.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(PENSTOCK_SANITIZE MATCHES thread) # as for the runtime's use of CAF
  set_source_files_properties(penstock/remote/detail/middleman.cpp PROPERTIES COMPILE_OPTIONS "-fno-sanitize=thread;-O2")
endif()

optional_library(modbus DESCRIPTION "Modbus RTU and TCP for Penstock"
                 FILES connect/modbus* MODULE libmodbus DEBIAN libmodbus-dev UNITY)

optional_library(service DESCRIPTION "Supervised streams for Penstock, with health, metrics and a live page"
                 FILES service/* MODULE libsystemd DEBIAN libsystemd-dev PRIVATE $<BUILD_INTERFACE:Boost::headers> UNITY)
set_source_files_properties(penstock/service/detail/http.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The headers that the clients of brokers share are installed with each.
optional_library(mqtt DESCRIPTION "Penstock's source and sink for MQTT"
                 FILES connect/mqtt* connect/monitor.hpp connect/broker_*
                 MODULE libmosquitto DEBIAN libmosquitto-dev UNITY)
optional_library(kafka DESCRIPTION "Penstock's source and sink for Kafka"
                 FILES connect/kafka* connect/monitor.hpp connect/broker_*
                 MODULE rdkafka DEBIAN librdkafka-dev UNITY)
