# The target penstock::tls. It is apart so that other programs do not link OpenSSL. Its headers name
# nothing of OpenSSL's, and are installed with the rest.
include(${CMAKE_CURRENT_LIST_DIR}/penstock-tls.cmake)
if(penstock_tls_missing)
  message(STATUS "Left out: ${penstock_tls_missing}")
  return()
endif()

add_library(penstock_tls STATIC penstock/io/tls.cpp penstock/io/detail/tls_context.cpp)
add_library(penstock::tls ALIAS penstock_tls)
target_link_libraries(penstock_tls PUBLIC penstock PRIVATE OpenSSL::SSL)
set_target_properties(penstock_tls PROPERTIES EXPORT_NAME tls POSITION_INDEPENDENT_CODE ON)

if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS penstock_tls EXPORT penstock-tls-targets)
  install(EXPORT penstock-tls-targets NAMESPACE penstock:: DESTINATION ${package_dir})
  install(FILES cmake/penstock-tls.cmake DESTINATION ${package_dir})
else()
  set_target_properties(penstock_tls PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
