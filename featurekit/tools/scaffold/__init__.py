"""`featurekit new`: a first recipe, written for some data or copied from one that ships."""
