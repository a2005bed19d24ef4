"""The Kubernetes adapter, and the only home of kubernetes-asyncio."""
