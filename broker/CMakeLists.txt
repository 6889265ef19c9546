add_subdirectory(server)
add_subdirectory(cli)
