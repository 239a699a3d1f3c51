"""The web pages of `catalog browse`. They only show what the packages below them find."""
