find_library(CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS unit/support/*.c)
add_library(unit_support STATIC ${support_sources})
target_include_directories(unit_support PUBLIC unit)
target_link_libraries(unit_support PUBLIC core ${CMOCKA_LIBRARY})

if(LONGPOLE_SANITIZE_THREADS) # no unit test has a thread
  add_executable(library_user programs/library_user.c)
  target_link_libraries(library_user PRIVATE core)
else()
  file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/test_*.c)
endif()
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 180)
endforeach()

# What the system tests and the benchmarks run under, or around, longpole.
foreach(name workload refuse_perf sandboxed kill_for fail_call timed_calls call_cost graph_step)
  add_executable(${name} programs/${name}.c)
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
add_executable(static-workload programs/workload.c)
target_link_libraries(static-workload PRIVATE Threads::Threads -static)
add_executable(refuse_ptrace programs/refuse_perf.c)
target_compile_definitions(refuse_ptrace PRIVATE REFUSED_CALL=SYS_ptrace)
add_executable(tracee programs/tracee.c)
target_link_libraries(tracee PRIVATE Threads::Threads -static)
add_library(other_preload MODULE programs/other_preload.c)
target_link_libraries(other_preload PRIVATE ${CMAKE_DL_LIBS})
add_executable(waits programs/waits.c)
target_link_libraries(waits PRIVATE Threads::Threads)
add_library(refuse_bpf MODULE programs/refuse_bpf.c)
target_link_libraries(refuse_bpf PRIVATE ${CMAKE_DL_LIBS})
# Only the folder above tells session.c of the BPF programs, and this copy is linked first.
add_executable(longpole-without-bpf ../src/cli/main.c ../src/capture/sources/bpf/session.c)
target_compile_definitions(longpole-without-bpf PRIVATE LONGPOLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(longpole-without-bpf PRIVATE verbs)
add_library(fail_allocation MODULE programs/fail_allocation.c)
add_library(stepped_clock MODULE programs/stepped_clock.c)
add_executable(write_recording programs/write_recording.c)
target_link_libraries(write_recording PRIVATE core)
add_executable(python_stacks programs/python_stacks.c)
target_link_libraries(python_stacks PRIVATE core)

# Only so that the linter knows how to compile them: the tests build them in their own ways.
add_library(built_by_tests OBJECT ../examples/count_cgroups.c programs/library_user.c
  programs/split.c)

add_subdirectory(fuzz)
