"""A second opinion on stages: a model that predicts their findings, and scenarios to compare on.

It is worked out from the rules of trust alone, and imports nothing from the product.
"""
