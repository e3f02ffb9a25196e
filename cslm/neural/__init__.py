"""What a continuous-space network is, and how one scores on the CPU and on CUDA."""
