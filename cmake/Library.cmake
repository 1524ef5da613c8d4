# Designated initialisers that leave members at their defaults are the house style.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 warns of overlaps inside std::string that cannot happen (its bug 105329).
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()
if(PROA_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>
                      $<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>)
endif()

# proa_library(NAME SOURCES file... [USES name...]) makes proa_NAME from the current folder, or from
# its subfolder NAME. A library's headers are reachable only through a link of its own, so an
# include that goes against USES does not compile.
function(proa_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  set(folder ${CMAKE_CURRENT_SOURCE_DIR})
  if(IS_DIRECTORY ${folder}/${name})
    set(folder ${folder}/${name})
  endif()
  if(NOT ARG_SOURCES)
    file(GLOB_RECURSE ARG_SOURCES CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(FILTER ARG_SOURCES EXCLUDE REGEX "/${name}/cuda/")  # only the CUDA build adds those
  endif()
  set(headers ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${folder} ${headers}/${name} SYMBOLIC)

  add_library(proa_${name} STATIC ${ARG_SOURCES})
  target_include_directories(proa_${name} PUBLIC ${headers})
  list(TRANSFORM ARG_USES PREPEND proa_)
  target_link_libraries(proa_${name} PUBLIC ${ARG_USES})
endfunction()
