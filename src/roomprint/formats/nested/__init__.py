"""From JSON and lists of dicts to a table."""
