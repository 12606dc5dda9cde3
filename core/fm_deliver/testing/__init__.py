"""Tools for testing plugins and scripts without a real agent."""
