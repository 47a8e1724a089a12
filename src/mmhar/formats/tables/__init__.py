"""Point tables: delimited text, workbooks, NumPy and MATLAB arrays."""
