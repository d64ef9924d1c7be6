"""All that only formats 1 to 3 need."""
