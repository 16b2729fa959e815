"""The browser table and its server."""
