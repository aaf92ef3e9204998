"""The web console: its HTTP server here, and what the browser runs in `page`."""
