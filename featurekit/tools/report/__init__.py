"""`featurekit report`: one self-contained page on a recipe's data and features."""
