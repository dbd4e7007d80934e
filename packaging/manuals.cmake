# The documentation. Man pages and completions are made from what the program's --help prints.
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION share/doc/longpole)
install(DIRECTORY docs DESTINATION share/doc/longpole)

find_program(PYTHON_PROGRAM python3 HINTS /usr/bin NO_CMAKE_FIND_ROOT_PATH)
if(NOT PYTHON_PROGRAM OR (CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR))
  message(WARNING "Man pages and completions are left out. They need Python 3, and in a cross build "
    "CMAKE_CROSSCOMPILING_EMULATOR.")
  return()
endif()

set(manuals ${CMAKE_BINARY_DIR}/manuals)
file(GLOB manual_sources CONFIGURE_DEPENDS packaging/manuals/*)
add_custom_command(OUTPUT ${manuals}/man/man1/longpole.1 VERBATIM
  DEPENDS longpole longpole-agent ${manual_sources} WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${manuals}
  COMMAND ${PYTHON_PROGRAM} -B -m manuals ${manuals} ${CMAKE_BINARY_DIR}
    ${CMAKE_CROSSCOMPILING_EMULATOR})
add_custom_target(manuals ALL DEPENDS ${manuals}/man/man1/longpole.1)
install(DIRECTORY ${manuals}/ DESTINATION share)
