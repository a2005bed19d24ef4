"""Where a replacement would land."""
