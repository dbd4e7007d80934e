# The Ansible collection, where `run` looks for it, and linked from where Ansible does.
set(namespace share/ansible/collections/ansible_collections/longpole)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/share/longpole ${CMAKE_BINARY_DIR}/${namespace})
file(CREATE_LINK ${CMAKE_SOURCE_DIR}/ansible ${CMAKE_BINARY_DIR}/share/longpole/ansible SYMBOLIC)
file(CREATE_LINK ../../../../longpole/ansible ${CMAKE_BINARY_DIR}/${namespace}/longpole SYMBOLIC)

install(DIRECTORY ansible DESTINATION share/longpole PATTERN __pycache__ EXCLUDE
  PATTERN askpass PERMISSIONS OWNER_WRITE OWNER_READ GROUP_READ WORLD_READ
    OWNER_EXECUTE GROUP_EXECUTE WORLD_EXECUTE)
install(DIRECTORY ${CMAKE_BINARY_DIR}/share/ansible DESTINATION share)
