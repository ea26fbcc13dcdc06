"""What each command does and prints. `cli.py` only parses their options."""
