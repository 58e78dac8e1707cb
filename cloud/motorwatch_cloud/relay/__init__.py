"""Takes posts to the pipelines of their motors, be that this server's own or an edge's."""
