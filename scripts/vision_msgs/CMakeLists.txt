cmake_minimum_required(VERSION 3.20)
project(vision_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

get_filename_component(config ../../config ABSOLUTE)
file(GLOB messages RELATIVE ${config} ${config}/msg/*.msg)
list(TRANSFORM messages PREPEND "${config}:")
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
