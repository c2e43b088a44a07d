"""The folder that an agent works in: laying it out, and finding what changed there."""
