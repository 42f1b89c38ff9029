"""How an effect changes with age: the test, the curve and the long run. See docs/trends.md."""
