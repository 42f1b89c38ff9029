"""Every verdict in words, shared by the report, the terminal, Markdown and notebooks."""
