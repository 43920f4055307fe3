# Runs `command` in the emptied `directory`. Fails unless it succeeds and, where the file `expected`
# is named, prints exactly that on standard output.
file(REMOVE_RECURSE ${directory})
file(MAKE_DIRECTORY ${directory})
execute_process(COMMAND ${command} WORKING_DIRECTORY ${directory} RESULT_VARIABLE status OUTPUT_VARIABLE printed)

if(NOT status EQUAL 0)
  message("${printed}")
  message(FATAL_ERROR "the program failed: ${status}")
endif()
if(expected)
  file(READ ${expected} wanted)
  if(NOT printed STREQUAL wanted)
    message("--- expected\n${wanted}--- printed\n${printed}---")
    message(FATAL_ERROR "the output differs")
  endif()
endif()
