"""What only a GPU needs. Most kernels are written once for both devices: see ../launch.py."""
