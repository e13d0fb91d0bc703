"""The database itself: connections, tables, and the processes that share it."""
