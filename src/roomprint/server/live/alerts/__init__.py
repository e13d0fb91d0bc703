"""What causes events, and following their log."""
