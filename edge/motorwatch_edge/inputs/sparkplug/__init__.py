"""The input of the kind `sparkplug`, which reads Sparkplug B as a host that only listens."""
