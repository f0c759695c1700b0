# NewHope, for comparison only.
