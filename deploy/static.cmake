# Loading shared libraries would be a third of `mcufarm run`, and their mappings slow every fork of a
# worker. So the programs take their libraries from the system's archives, where those can be linked.
option(MCUFARM_STATIC "Link the programs' libraries into them, where the system has archives" ON)

include(CheckCSourceCompiles)

# Sets RESULT to the archives of the libraries named after it. The C library's parts stay names.
function(static_archives result)
    set(archives "")
    foreach(name IN LISTS ARGN)
        if(name MATCHES "^(m|dl|rt|pthread)$")
            list(APPEND archives ${name})
        else()
            find_library(ARCHIVE_${name} lib${name}.a)
            list(APPEND archives "${ARCHIVE_${name}}")
        endif()
    endforeach()
    set(${result} "${archives}" PARENT_SCOPE)
endfunction()

# An archive may be missing, incomplete or not position-independent. Then none is used.
function(static_check_archives)
    pkg_check_modules(ARCHIVED QUIET jansson libdw libelf libevent_core libpcre2-8 libprotobuf-c
                      libseccomp libxxhash libzstd nettle sqlite3 yaml-0.1)
    static_archives(archives ${ARCHIVED_STATIC_LIBRARIES})
    if(NOT ARCHIVED_FOUND OR archives MATCHES "-NOTFOUND")
        return()
    endif()
    set(CMAKE_REQUIRED_LIBRARIES ${archives})
    set(CMAKE_REQUIRED_LINK_OPTIONS -static-pie)
    foreach(function json_dumps dwarf_begin_elf dwarf_getscopes elf_memory event_base_new
            pcre2_compile_8 protobuf_c_message_unpack seccomp_init XXH3_64bits ZSTD_compress
            nettle_sha256_init sqlite3_open_v2 yaml_parser_parse)
        list(APPEND CMAKE_REQUIRED_LINK_OPTIONS -Wl,--require-defined=${function})
    endforeach()
    check_c_source_compiles("int main(void) { return 0; }" ARCHIVES_LINK)
endfunction()

set(use_archives OFF)
if(MCUFARM_STATIC AND NOT MCUFARM_SANITIZE)
    static_check_archives()
    set(use_archives "${ARCHIVES_LINK}")
endif()

# The target PkgConfig::PREFIX. It gives archives to the programs of mcufarm_link_statically, and
# shared libraries to all else.
function(mcufarm_package prefix)
    pkg_check_modules(${prefix} REQUIRED IMPORTED_TARGET ${ARGN})
    if(use_archives)
        set(wanted "$<BOOL:$<TARGET_PROPERTY:wants_archives>>")
        set(shared ${${prefix}_LINK_LIBRARIES})
        static_archives(archives ${${prefix}_STATIC_LIBRARIES})
        list(TRANSFORM shared REPLACE ".+" "$<$<NOT:${wanted}>:\\0>")
        list(TRANSFORM archives REPLACE ".+" "$<${wanted}:\\0>")
        set_target_properties(PkgConfig::${prefix} PROPERTIES
                              INTERFACE_LINK_LIBRARIES "${shared};${archives}")
    endif()
endfunction()

# WITH_LIBC is for a program that looks up no name and loads no library.
function(mcufarm_link_statically target)
    if(use_archives)
        set_target_properties(${target} PROPERTIES wants_archives ON)
        if(WITH_LIBC IN_LIST ARGN)
            target_link_libraries(${target} PRIVATE -static-pie) # there it comes after -pie
        endif()
    endif()
endfunction()
