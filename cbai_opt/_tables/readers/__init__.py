"""Opening a file or a frame, and giving its columns as labels and numbers."""
