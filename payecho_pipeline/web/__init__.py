"""The HTTP API and the dashboard. They show and pass on; every business rule is in the layers below."""

from payecho_pipeline.web.app import create_app

__all__ = ["create_app"]
