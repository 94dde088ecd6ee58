"""Follow densely sampled curves and surfaces through the places where they cross or have gaps."""
