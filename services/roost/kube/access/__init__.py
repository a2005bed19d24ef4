"""The way to an API server, read from a kubeconfig as client-go reads it."""
