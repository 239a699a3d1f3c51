"""Archives as dataset roots: unpacked once, into a folder of ours."""
