"""Files in and out. Importing this package loads nothing heavy, so that the command can check its arguments at once."""
