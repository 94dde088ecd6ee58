"""Turn a camera's raw colour and depth into one registered, rectified pair with a pose."""
