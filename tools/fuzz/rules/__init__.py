"""Each rule extends a graph from one tensor, or raises Inapplicable. A module weights its own."""
