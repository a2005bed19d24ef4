"""A model of kube-scheduler, vectorised over nodes."""
