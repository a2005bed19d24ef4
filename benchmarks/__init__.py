"""roost beside a bare loop and descheduler, on real servers. See docs/performance.md."""
