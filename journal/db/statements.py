"""`conditions.under` by its other name."""

from . import conditions

Under = conditions.under
