"""Random ferns and their three uses: tracking, view clusters, and a detector learned from a video."""
