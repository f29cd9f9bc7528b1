"""Each kind of file or frame as a `part.Part`: a header, and blocks of uninterpreted cells."""
