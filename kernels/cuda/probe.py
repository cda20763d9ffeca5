from tinynli.kernels.arrays import DeviceError
def working_cupy():
    raise DeviceError("x")
