"""Seeded random graphs, checked against real TensorFlow. docs/development.md has the method."""
