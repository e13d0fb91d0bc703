"""Devices, and where they have been."""
