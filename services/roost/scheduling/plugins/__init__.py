"""kube-scheduler's plugins, one a module, under the names it gives them in `registry`."""
