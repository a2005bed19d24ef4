"""What must hold before a pod is disturbed. The planner and the executor share it."""
