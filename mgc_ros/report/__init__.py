"""Results for people to look at: an HTML report of the classes, and a bag for RViz and Foxglove."""
