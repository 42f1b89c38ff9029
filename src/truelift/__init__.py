"""Is this lift real, and will it last?"""

__version__ = "0.1.0"
