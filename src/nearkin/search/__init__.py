"""The only code that finds neighbours; `index.Index` is its face."""
