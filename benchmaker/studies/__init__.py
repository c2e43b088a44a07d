"""The kinds of study, and the one path that they all take. Each kind is the module of its name."""
