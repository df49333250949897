"""The stopping rule as the docs state it, in NumPy and SciPy. Nothing here imports the package."""
