"""ROS bags, and what `rostopic echo` prints."""
