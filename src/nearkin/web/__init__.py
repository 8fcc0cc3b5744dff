"""A JSON API, and a page for people, over any model."""

from nearkin.errors import needs_extra

with needs_extra("serve"):
    from nearkin.web.app import create_app
    from nearkin.web.examples import example_models
    from nearkin.web.server import serve

__all__ = ["create_app", "example_models", "serve"]
