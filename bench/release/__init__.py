"""Races against an earlier release, each side in its own interpreter."""
