# liblongpole, shared and static. Both export only what the public header declares.
include(CMakePackageConfigHelpers)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/counters/*.c)
add_library(library_objects OBJECT ${library_sources} src/base/bytes.c src/base/clock.c
  src/base/encoding.c src/base/system/proc_stat.c src/base/system/seccomp.c)
set_target_properties(library_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

add_library(library SHARED $<TARGET_OBJECTS:library_objects>)
target_link_libraries(library PRIVATE ${YAJL_LIBRARY} ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(library PRIVATE LINKER:--no-undefined)
set_target_properties(library PROPERTIES OUTPUT_NAME longpole VERSION ${PROJECT_VERSION} SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY lib)

# An archive hides nothing, so the objects are joined into one, whose other symbols are made local.
add_custom_command(OUTPUT liblongpole.o
  COMMAND ${CMAKE_LINKER} -r -o liblongpole.o $<TARGET_OBJECTS:library_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden liblongpole.o
  DEPENDS library_objects $<TARGET_OBJECTS:library_objects>
  COMMAND_EXPAND_LISTS)
add_library(static_library STATIC ${CMAKE_BINARY_DIR}/liblongpole.o)
set_target_properties(static_library PROPERTIES OUTPUT_NAME longpole LINKER_LANGUAGE C
  ARCHIVE_OUTPUT_DIRECTORY lib)

configure_file(packaging/longpole.pc.in longpole.pc @ONLY)
write_basic_package_version_file(longpole-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS library static_library DESTINATION lib)
install(DIRECTORY include/longpole DESTINATION include)
install(FILES ${CMAKE_BINARY_DIR}/longpole.pc DESTINATION lib/pkgconfig)
install(FILES packaging/longpole-config.cmake ${CMAKE_BINARY_DIR}/longpole-config-version.cmake
  DESTINATION lib/cmake/longpole)
install(FILES examples/count_cgroups.c DESTINATION share/longpole/examples)
