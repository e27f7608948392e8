"""The playground: a local server, and the page that it serves."""
