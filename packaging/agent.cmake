# The agent's executable, which alone links the network libraries, and what operators need with it.
find_library(CURL_LIBRARY curl REQUIRED)
find_library(MICROHTTPD_LIBRARY microhttpd REQUIRED)

add_executable(longpole-agent src/cli/agent_main.c)
target_link_libraries(longpole-agent PRIVATE verbs core ${CURL_LIBRARY} ${MICROHTTPD_LIBRARY})
set_target_properties(longpole-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY lib/longpole)

install(TARGETS longpole-agent DESTINATION lib/longpole)
install(DIRECTORY packaging/agent DESTINATION share/longpole)
install(FILES packaging/agent/longpole-agent.service DESTINATION lib/systemd/system)
