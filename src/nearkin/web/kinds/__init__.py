"""The routes for each kind of model. A module's `add_routes` returns what its page needs to know."""
