"""Keep the robot out of the objects: its known links, and arms of which there is no model."""
