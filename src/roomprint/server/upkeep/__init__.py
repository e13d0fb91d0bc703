"""Keeping each site's model fitted and checked."""
