"""Archives as dataset roots: unpacked once into a folder of ours, or read in place through an index."""
