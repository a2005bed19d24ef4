"""The edge service that checks commands again and evicts."""
