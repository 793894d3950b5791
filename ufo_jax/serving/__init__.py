"""Models behind HTTP. It needs the extra `serve`."""
