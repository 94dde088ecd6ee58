"""Export, rebuild and split: the actions of `mgc memory` that compute on a file's views."""
