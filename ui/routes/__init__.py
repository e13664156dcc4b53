"""The API's routes, and who may call them. `ui/api.py` puts them together."""
