"""The sampled history behind the charts."""
