"""Everything at a site: inputs, the pipeline, the embedded broker, the uplink and tools for nodes."""
