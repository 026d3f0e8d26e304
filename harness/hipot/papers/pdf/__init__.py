"""PDF: glyphs make words, words make phrases, and a caption leads to its table."""
