"""Read files into cells, and write cells to files. This package knows nothing of engineering."""
