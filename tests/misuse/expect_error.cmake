# Fails unless `compiler` gives exactly one error for `source`, with the text of its `// error:` comment.
file(READ ${source} code)
if(NOT code MATCHES "// error: ([^\n]+)")
  message(FATAL_ERROR "${source} has no `// error: ...` comment")
endif()
set(wanted "${CMAKE_MATCH_1}")

set(ENV{LC_ALL} C)
execute_process(COMMAND ${compiler} -fsyntax-only ${source} ERROR_VARIABLE report)

set(error_mark ":[0-9]+: (fatal )?error: ")
string(REGEX MATCHALL "${error_mark}" errors "${report}")
list(LENGTH errors count)
string(REGEX MATCH "${error_mark}[^\n]*" first "${report}")
string(FIND "${first}" "${wanted}" position)

if(NOT count EQUAL 1)
  message("${report}")
  message(FATAL_ERROR "expected one error, found ${count}")
elseif(position EQUAL -1)
  message("${report}")
  message(FATAL_ERROR "the error does not say: ${wanted}")
endif()
