"""The dashboard: one module for each page, with the forms that it shows."""
