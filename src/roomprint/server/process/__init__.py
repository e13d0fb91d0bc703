"""The server as a process on its host and its network."""
