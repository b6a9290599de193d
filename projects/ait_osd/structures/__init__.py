"""The values that the other packages pass around. Importing this package loads nothing heavy."""
