"""Every job through Python, the command and HTTP, cold and warm, beside its peer. See docs/interfaces.md."""
