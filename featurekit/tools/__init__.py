"""What helps to write a recipe and to look into it."""
