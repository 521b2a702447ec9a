"""The dashboard's pages and JSON. Every module here that has `urlpatterns` is mounted."""
