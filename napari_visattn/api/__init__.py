"""The public functions: paths and names in, finished results out."""
