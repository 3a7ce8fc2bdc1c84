"""The one training loop, Ray Train around it, and scores."""
