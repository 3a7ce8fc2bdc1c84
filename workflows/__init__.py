"""Jobs that join a model to a store or a robot."""
