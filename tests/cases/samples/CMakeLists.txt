# The service that service.h describes, as the project that probedump-pipeline(7) releases.
cmake_minimum_required(VERSION 3.16)
project(service C CXX)

set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
find_package(Threads REQUIRED)

add_library(script SHARED service_script.c)
add_library(store SHARED service_store.cpp)
add_library(plugin MODULE service_plugin.c)
set_target_properties(plugin PROPERTIES PREFIX "")
target_link_libraries(plugin store)
add_executable(service service_main.cpp)
target_link_libraries(service script store Threads::Threads ${CMAKE_DL_LIBS})

install(TARGETS service script store plugin RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
