"""Keep the map's places right when the robot's pose drifts or jumps."""
