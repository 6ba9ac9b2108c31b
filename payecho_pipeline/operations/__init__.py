"""Keeping an installation running: what is wrong with it, who is told, and its backups."""
