"""From a table to scans: its columns, its labels, and which rows belong together."""
