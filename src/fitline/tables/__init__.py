"""From files and data frames to sources of encoded rows."""
