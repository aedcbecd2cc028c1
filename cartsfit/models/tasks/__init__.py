"""The experiments' own sequences and design columns, which any model of their trials may use."""
