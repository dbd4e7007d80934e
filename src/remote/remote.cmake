# Builds longpole-remote, which is sent to each host, and so is static and as small as can be.
include(CheckCSourceCompiles)

find_program(PYTHON_PROGRAM python3 HINTS /usr/bin NO_CMAKE_FIND_ROOT_PATH)
if(NOT PYTHON_PROGRAM)
  message(WARNING "longpole-remote, which `run --remote` needs, is left out. It needs Python 3.")
  return()
endif()

set(probe_image ${CMAKE_BINARY_DIR}/stripped-probe.so)
add_custom_command(OUTPUT ${probe_image} DEPENDS longpole-probe VERBATIM
  COMMAND ${CMAKE_STRIP} -o ${probe_image} $<TARGET_FILE:longpole-probe>)
set_source_files_properties(src/remote/install.c PROPERTIES OBJECT_DEPENDS ${probe_image}
  COMPILE_DEFINITIONS PROBE_IMAGE_PATH="${probe_image}")

# See visibility.h. The probe's own memset and memcpy must not take the place of libc's.
add_library(probe_visibility OBJECT src/probe/target.c src/probe/string.c)
target_compile_definitions(probe_visibility PRIVATE memset=probe_memset memcpy=probe_memcpy)
target_compile_options(probe_visibility PRIVATE -Os -ffreestanding -U_FORTIFY_SOURCE)

file(GLOB remote_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_executable(longpole-remote ${remote_sources} ${probe_image})
target_link_libraries(longpole-remote PRIVATE probe_visibility)
set_target_properties(longpole-remote PROPERTIES RUNTIME_OUTPUT_DIRECTORY lib/longpole
  LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/seal.py)
add_custom_command(TARGET longpole-remote POST_BUILD VERBATIM
  COMMAND ${PYTHON_PROGRAM} ${CMAKE_CURRENT_LIST_DIR}/seal.py $<TARGET_FILE:longpole-remote>)
install(PROGRAMS $<TARGET_FILE:longpole-remote> DESTINATION lib/longpole)

# The sanitizers need a loader. They test it on this machine, which has its libraries.
if(sanitizers)
  target_link_libraries(longpole-remote PRIVATE core)
  target_link_options(longpole-remote PRIVATE LINKER:--strip-debug)
  return()
endif()

set(CMAKE_REQUIRED_LIBRARIES -static z m)
check_c_source_compiles("int main(void) { return 0; }" LONGPOLE_CAN_LINK_STATICALLY)
unset(CMAKE_REQUIRED_LIBRARIES)
if(NOT LONGPOLE_CAN_LINK_STATICALLY)
  message(WARNING "There is no static libc or zlib, so longpole-remote is linked dynamically. "
    "`run --remote` will record only hosts that have longpole's libraries.")
  target_link_libraries(longpole-remote PRIVATE core)
  target_link_options(longpole-remote PRIVATE -s)
  return()
endif()

target_compile_options(core PRIVATE -ffunction-sections -fdata-sections)
add_dependencies(longpole-remote core)
# The archive alone, so that the link fails if one of core's libraries is needed after all.
target_link_libraries(longpole-remote PRIVATE $<TARGET_FILE:core> z m)
target_link_options(longpole-remote PRIVATE -static -s LINKER:--gc-sections)

function(redirect_calls to)
  foreach(name ${ARGN})
    target_link_options(longpole-remote PRIVATE LINKER:--wrap=${name},--defsym=__wrap_${name}=${to})
  endforeach()
endfunction()

# With struct remote_options the recorder never calls these, but the linker cannot know that.
redirect_calls(abort
  bpf_source_start perf_source_start ptrace_source_start sources_init preload_init
  daemons_attach daemons_begin daemons_end daemon_can_be_joined
  counting_start_for_job counting_end_for_job count_event_at
  destination_init destination_keep destination_discard fault_costs_get fault_costs_save
  result_files_note_change result_files_read
  mapped_files_open frame_cache_find kallsyms_read jit_frames_find jit_frames_finish
  elf_file_section elf_file_next_section
  writer_create ZSTD_compressBound ZSTD_compress2 ZSTD_isError ZSTD_freeCCtx
  pthread_create pthread_join timer_create timer_settime timer_delete
  dlsym getpwnam getpwuid getgrouplist)
redirect_calls(load_nothing dlopen)
redirect_calls(free_nothing elf_end dwarf_cfi_end debug_info_destroy
  longpole_counts_free longpole_sampler_free)
