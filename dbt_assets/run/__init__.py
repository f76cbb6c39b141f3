"""The runner that both front ends share: load a project, select nodes, stream their results."""
