"""Events, what raises them, and where they are posted."""
