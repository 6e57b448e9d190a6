"""The web console: static files, and the module that serves them."""
