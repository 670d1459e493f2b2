"""The report: what it holds, its verdict, and how it is shown."""
