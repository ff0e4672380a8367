"""The `explicit-da` command."""
