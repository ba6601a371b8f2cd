"""Complete figures of results."""
