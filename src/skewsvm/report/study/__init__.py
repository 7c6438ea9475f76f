"""The page, the diagram and the LaTeX table of a study."""
