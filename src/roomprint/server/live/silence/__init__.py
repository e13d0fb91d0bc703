"""Telling a device that is not heard from one that nobody listens for."""
