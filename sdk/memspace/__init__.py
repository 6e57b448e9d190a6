"""The memspace command line. It imports nothing from the server."""
