"""Notifications. `collecting` and `conditions` gather notices on each destination, and `delivery` sends them."""
