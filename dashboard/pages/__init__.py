"""The pages. A view reads through the actor, writes through a service, and renders a template."""
