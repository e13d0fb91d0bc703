"""Layouts, as TOML, GeoJSON and IMDF."""
