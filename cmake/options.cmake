# How the code is compiled: the standard, warnings, sanitizers and link-time optimisation.

option(TAGSYNC_WERROR "Treat compiler warnings as errors" OFF)
option(TAGSYNC_LTO "Optimise across files in a Release build" ON)
option(TAGSYNC_PGO "With that and GCC, optimise by a profile that the build records" ON)
option(TAGSYNC_FUZZ "Build tests/fuzz with libFuzzer; needs clang" OFF)
set(TAGSYNC_SANITIZE "" CACHE STRING "address (which includes undefined behaviour), thread, or empty")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE TAGSYNC_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(TAGSYNC_WERROR)
  add_compile_options(-Werror)
  add_link_options(-Werror) # link-time optimisation has warnings of its own
endif()

# One set of objects serves the program and the shared library. No symbol of ours is ever interposed,
# so calls stay direct and can be inlined.
option(CMAKE_POSITION_INDEPENDENT_CODE "Needed by the shared library" ON)
add_compile_options(-fno-semantic-interposition)

if(TAGSYNC_FUZZ)
  if(NOT CMAKE_C_COMPILER_ID MATCHES "Clang")
    message(FATAL_ERROR "TAGSYNC_FUZZ needs clang: add -DCMAKE_C_COMPILER=clang")
  endif()
  set(TAGSYNC_SANITIZE address)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(TAGSYNC_SANITIZE STREQUAL "address")
  set(SANITIZER_FLAGS -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
elseif(TAGSYNC_SANITIZE STREQUAL "thread")
  set(SANITIZER_FLAGS -fsanitize=thread)
elseif(TAGSYNC_SANITIZE)
  message(FATAL_ERROR "TAGSYNC_SANITIZE is address, thread or empty, not \"${TAGSYNC_SANITIZE}\"")
endif()

if(SANITIZER_FLAGS)
  add_compile_options(${SANITIZER_FLAGS} -O1 -g1 -fno-omit-frame-pointer)
  add_link_options(${SANITIZER_FLAGS})
elseif(TAGSYNC_LTO AND CMAKE_BUILD_TYPE STREQUAL "Release")
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

# A shared library that holds all of mapping and sync.
function(add_whole_library name)
  add_library(${name} SHARED $<TARGET_OBJECTS:mapping> $<TARGET_OBJECTS:sync>)
  target_link_libraries(${name} PRIVATE sync)
endfunction()
