"""What every other package shares: errors, problems, settings, text and workers."""
