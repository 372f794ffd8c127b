"""Vector files, and how words are matched with them and blended. It knows no store."""
