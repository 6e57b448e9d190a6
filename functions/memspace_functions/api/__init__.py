"""The REST API."""

import gc

# What imports make lives as long as the function, so looking through it for garbage is waste.
gc.disable()
try:
    from memspace_functions.api.app import handler
finally:
    gc.freeze()
    gc.enable()

__all__ = ["handler"]
