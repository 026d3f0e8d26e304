"""Tables written in LaTeX or HTML, for papers and for tables pasted into a spec."""
