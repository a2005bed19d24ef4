"""The edge service that turns a cluster into a stream of facts."""
