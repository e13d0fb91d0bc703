"""Lessons and corrections."""
