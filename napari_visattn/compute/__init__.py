"""Back ends, and the primitives that they speed up."""
