"""Measures a bundle where it will run: is it right, is it fast, and where does the time go?"""
