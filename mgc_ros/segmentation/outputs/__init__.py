"""What others take from a finished scene: the map's coarse scene, a planner's obstacles, and a line on its scale."""
