"""The `visattn` command."""
