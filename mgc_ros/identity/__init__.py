"""The same-object model: the probability that two sets of views show the same thing."""
