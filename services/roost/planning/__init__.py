"""The pure core: state, strategies, protections, `evolve` and `decide`."""
