"""Exercise checks and the interactive explorers."""
