"""From any file that a user brings to `Source` objects. `registry` lists the formats."""
