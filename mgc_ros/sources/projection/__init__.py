"""Find the camera that saw a point cloud, and draw the cloud as that camera's frame."""
