"""What would become of the pods if nodes were lost or added."""
