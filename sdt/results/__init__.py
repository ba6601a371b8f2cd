"""Typed, frozen results, and their JSON format."""
