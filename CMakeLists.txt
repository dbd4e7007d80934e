cmake_minimum_required(VERSION 3.18)
project(longpole VERSION 0.1.0 LANGUAGES C)

option(LONGPOLE_TESTS "Build the tests and their helper programs" OFF)
option(LONGPOLE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
  -Wno-format-nonliteral -Wno-unused-parameter -Wno-missing-field-initializers
  $<$<BOOL:${LONGPOLE_WERROR}>:-Werror>)
include_directories(src include)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_library(YAJL_LIBRARY yajl REQUIRED)
find_library(DW_LIBRARY dw REQUIRED)
find_library(ELF_LIBRARY elf REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

# Everything but main(), so that the unit tests can link it.
file(GLOB_RECURSE core_sources RELATIVE ${CMAKE_SOURCE_DIR} CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "^src/(bpf|cli|probe|remote|static)/")
add_library(core STATIC ${core_sources})
target_link_libraries(core PUBLIC ZLIB::ZLIB ${ZSTD_LIBRARY} ${YAJL_LIBRARY} ${DW_LIBRARY} ${ELF_LIBRARY}
  ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS} Threads::Threads m)
# A finished report is constant, and what reads it may not cast that away.
file(GLOB_RECURSE report_readers CONFIGURE_DEPENDS src/analysis/findings/*.c src/output/*.c src/cli/*.c)
set_property(SOURCE ${report_readers} APPEND PROPERTY COMPILE_OPTIONS -Wcast-qual)
include(tests/fuzz/sanitizers.cmake)
include(src/bpf/bpf.cmake)

# The HTML report's own code is put together here, and the assembler embeds it.
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS web/*.js web/page.*)
set(html_shell ${CMAKE_BINARY_DIR}/shell.html)
add_custom_command(OUTPUT ${html_shell} DEPENDS web/bundle.cmake ${web_sources} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${html_shell} -P ${CMAKE_SOURCE_DIR}/web/bundle.cmake)
set_source_files_properties(src/output/html/html.c PROPERTIES OBJECT_DEPENDS ${html_shell}
  COMPILE_DEFINITIONS HTML_SHELL_PATH="${html_shell}")

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "main.c$")
add_library(verbs STATIC ${cli_sources})
target_link_libraries(verbs PUBLIC core)
add_executable(longpole src/cli/main.c)
target_compile_definitions(longpole PRIVATE LONGPOLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(longpole PRIVATE verbs)

# Every process of a job loads the probe, so it has no dependency and as few mappings as can be.
file(GLOB_RECURSE probe_sources CONFIGURE_DEPENDS src/probe/*.c)
add_library(longpole-probe MODULE ${probe_sources} src/privacy/names.c)
target_compile_options(longpole-probe PRIVATE -Os -ffreestanding -fvisibility=hidden
  -fno-stack-protector -U_FORTIFY_SOURCE -fno-delete-null-pointer-checks -Wno-nonnull-compare
  -Wno-unknown-warning-option)
# Cancellation and stack samples unwind through the wrappers. Freestanding clang would make no tables.
target_compile_options(longpole-probe PRIVATE -fasynchronous-unwind-tables)
# These run at each call of the job, where -Os would clear a structure with a slow instruction.
list(FILTER probe_sources INCLUDE REGEX "/probe/(calls|files)/[a-z]+.c$")
set_property(SOURCE ${probe_sources} APPEND PROPERTY COMPILE_OPTIONS -O2)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  set(probe_cpu aarch64)
  target_compile_options(longpole-probe PRIVATE -mno-outline-atomics -mbranch-protection=none)
else()
  set(probe_cpu x86_64)
  # See ENTRY_BIND_AND_JUMP for the second, and has_our_storage() for the third.
  target_compile_options(longpole-probe PRIVATE -fcf-protection=none -mno-avx -mno-tls-direct-seg-refs)
endif()
# A strong reference to libc would stop a program that has none.
target_link_options(longpole-probe PRIVATE -nostdlib LINKER:--no-undefined
  LINKER:-z,now,-z,norelro,-z,noseparate-code,-z,nodelete,-Bsymbolic,--hash-style=gnu
  LINKER:--version-script=${CMAKE_SOURCE_DIR}/src/probe/cpu/${probe_cpu}.map
  LINKER:--version-script=${CMAKE_SOURCE_DIR}/src/probe/versions.map)
set_property(TARGET longpole-probe PROPERTY LINK_DEPENDS
  ${CMAKE_SOURCE_DIR}/src/probe/cpu/${probe_cpu}.map ${CMAKE_SOURCE_DIR}/src/probe/versions.map)

# The build tree is laid out as an installed copy is: the program finds the probe from its own path.
set_target_properties(longpole PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
set_target_properties(longpole-probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY lib/longpole)
install(TARGETS longpole DESTINATION bin)
install(TARGETS longpole-probe DESTINATION lib/longpole)

include(src/remote/remote.cmake)
include(src/static/static.cmake)
include(packaging/agent.cmake)
include(packaging/ansible.cmake)
include(packaging/library.cmake)
include(packaging/manuals.cmake)

if(LONGPOLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
