"""Plans and boards in Markdown."""
