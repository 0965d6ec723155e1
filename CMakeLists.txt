cmake_minimum_required(VERSION 3.22)
project(tagsync VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Turns behaviour logs into user tags in Redis and Elasticsearch")

include(cmake/options.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PURE REQUIRED IMPORTED_TARGET glib-2.0 jansson libpcre2-8 yaml-0.1 libxxhash)
pkg_check_modules(IO REQUIRED IMPORTED_TARGET libcurl openssl zlib libarchive)
# Apart from the others, whose folders may hold another version of it.
pkg_check_modules(REDIS REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(HTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)

# mapping: pure logic, which links nothing that does I/O.
file(GLOB_RECURSE MAPPING_SOURCES CONFIGURE_DEPENDS mapping/*.c)
add_library(mapping STATIC ${MAPPING_SOURCES})
target_include_directories(mapping PUBLIC . include)
target_link_libraries(mapping PUBLIC PkgConfig::PURE m)

# sync: everything that touches a file or a socket, less the two front ends.
file(GLOB_RECURSE SYNC_SOURCES CONFIGURE_DEPENDS sync/*.c)
list(FILTER SYNC_SOURCES EXCLUDE REGEX "/sync/(cli|server)/[^/]*$")
add_library(sync STATIC ${SYNC_SOURCES})
target_link_libraries(sync PUBLIC mapping PkgConfig::REDIS PkgConfig::IO Threads::Threads)

if(TAGSYNC_PGO AND CMAKE_INTERPROCEDURAL_OPTIMIZATION AND CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT CMAKE_CROSSCOMPILING)
  include(cmake/profile_guided.cmake)
endif()

# A command is one file: sync/cli/cmd_NAME.c defines NAME_command, and lands in this list.
file(GLOB COMMANDS CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/sync/cli sync/cli/cmd_*.c)
list(TRANSFORM COMMANDS REPLACE "cmd_(.*)\\.c" "COMMAND(\\1)\n")
string(JOIN "" COMMANDS ${COMMANDS})
file(CONFIGURE OUTPUT generated/commands.inc CONTENT "${COMMANDS}")

# The web page travels inside the program: see sync/server/web_files.h.
file(GLOB_RECURSE WEB_FILES CONFIGURE_DEPENDS sync/server/web/*)
add_custom_command(OUTPUT generated/web_files.c
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/sync/server/web -DOUTPUT=generated/web_files.c
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${WEB_FILES} cmake/embed.cmake VERBATIM)

file(GLOB PROGRAM_SOURCES CONFIGURE_DEPENDS sync/cli/*.c sync/server/*.c)
add_executable(tagsync ${PROGRAM_SOURCES} generated/web_files.c)
target_include_directories(tagsync PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(tagsync PRIVATE sync PkgConfig::HTTPD)

include(cmake/package.cmake)

option(BUILD_TESTING "Build the unit tests" ON)
if(BUILD_TESTING)
  enable_testing()
  include(cmake/tests.cmake)
endif()
