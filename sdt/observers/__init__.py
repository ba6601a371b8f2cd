"""Decision rules that turn evidence into a response."""
