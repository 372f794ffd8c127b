"""The hot loops, with the threads and partitions that they run on. Arrays in, arrays out."""
