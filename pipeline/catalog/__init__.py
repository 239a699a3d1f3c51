"""The output folder: its layout and footers, staging, publishing and reading."""
