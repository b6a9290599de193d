"""Readers make `Labels` from files, and writers take them."""
