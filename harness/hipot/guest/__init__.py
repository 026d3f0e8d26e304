"""What runs beside other people's code, under any Python from 3.6 on.

That interpreter may have no hipot. So these modules import only each other, the standard library
and NumPy, and keep to the syntax of 3.6.
"""
