from .forge import GitHub

__all__ = ["GitHub"]
