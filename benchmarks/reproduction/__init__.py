"""The paper's own recipe: its runs' curves, and one step checked against PyTorch."""
