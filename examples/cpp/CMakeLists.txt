cmake_minimum_required(VERSION 3.22)
project(payments LANGUAGES CXX)

find_package(stockade REQUIRED)

add_executable(payments payments.cc)
target_link_libraries(payments PRIVATE stockade::stockade)
