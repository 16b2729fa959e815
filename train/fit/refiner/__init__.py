"""Fit the network by which `master` decides its close moves."""
