"""The data types that every stage shares. Nothing here imports a stage."""
