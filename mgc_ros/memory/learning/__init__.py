"""The work behind the frames: store views, recluster classes, and train view clusters and kinds."""
