# optional_library(NAME DESCRIPTION text FILES pattern... [MODULE name DEBIAN package] [UNITY]
#                  [USES name] [PUBLIC target...] [PRIVATE target...] [PC argument...])
#
# Declares penstock::NAME. It is built if what it needs is found, and is then installed as the
# component NAME of the CMake package and as penstock-NAME.pc.
#
#   FILES            its sources and headers, as patterns below lib/penstock that also match in subfolders
#   MODULE           the pkg-config module that it needs, which becomes the target PkgConfig::penstock_MODULE;
#                    a library with other needs looks for them in cmake/penstock-NAME.cmake
#   DEBIAN           the package that has the module
#   UNITY            compiles its sources together, but for those that have SKIP_UNITY_BUILD_INCLUSION
#   USES             the optional library that it builds on
#   PUBLIC, PRIVATE  what else it links
#   PC               more arguments for install_pc
function(optional_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg UNITY "DESCRIPTION;MODULE;DEBIAN;USES" "FILES;PUBLIC;PRIVATE;PC")

  set(finder ${CMAKE_CURRENT_SOURCE_DIR}/cmake/penstock-${name}.cmake)
  if(arg_MODULE)
    set(finder ${CMAKE_CURRENT_BINARY_DIR}/penstock-${name}.cmake)
    configure_file(cmake/penstock-module.cmake.in ${finder} @ONLY)
    list(APPEND arg_PRIVATE PkgConfig::penstock_${arg_MODULE})
    list(APPEND arg_PC REQUIRES ${arg_MODULE})
  endif()
  include(${finder})
  if(penstock_${name}_missing)
    if(PENSTOCK_BUILD_TESTS OR PENSTOCK_BUILD_EXAMPLES OR PENSTOCK_BUILD_BENCH)
      message(FATAL_ERROR "${penstock_${name}_missing}")
    endif()
    message(STATUS "Left out: ${penstock_${name}_missing}")
    return()
  endif()

  list(TRANSFORM arg_FILES PREPEND penstock/)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_FILES})
  set(headers ${sources})
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(FILTER headers INCLUDE REGEX "\\.hpp$")

  set(base penstock)
  if(arg_USES)
    set(base penstock_${arg_USES})
  endif()

  set(target penstock_${name})
  add_penstock_library(${target} ${sources})
  add_library(penstock::${name} ALIAS ${target})
  target_sources(${target} PUBLIC FILE_SET HEADERS FILES ${headers})
  target_link_libraries(${target} PUBLIC ${base} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} UNITY_BUILD ${arg_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  if(NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
    if(BUILD_SHARED_LIBS) # the programs that the outer project installs need it
      install(TARGETS ${target} LIBRARY OPTIONAL NAMELINK_SKIP)
    endif()
    return()
  endif()

  install(TARGETS ${target} EXPORT penstock-${name}-targets FILE_SET HEADERS)
  install(EXPORT penstock-${name}-targets NAMESPACE penstock:: DESTINATION ${package_dir})
  install(FILES ${finder} DESTINATION ${package_dir})
  string(REPLACE _ - base_module ${base})
  install_pc(penstock-${name} DESCRIPTION "${arg_DESCRIPTION}" LIBRARY ${target}
             BASE ${base_module} ${arg_PC})
  set_property(GLOBAL APPEND PROPERTY penstock_optional_packages ${arg_DEBIAN})
endfunction()
