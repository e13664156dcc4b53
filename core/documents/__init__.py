"""Reading and writing the Markdown, YAML and JSON that people keep."""
