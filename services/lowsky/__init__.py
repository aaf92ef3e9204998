"""lowsky finds tiny flying things in video."""
