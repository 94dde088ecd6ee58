"""Group the views of one class by side or pose, with boosted ferns and pLSA."""
