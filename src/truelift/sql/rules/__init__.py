"""How each kind of operation keeps its meaning on another engine."""
