"""Turn the compiled functions into machine code, with numba as the front end."""
