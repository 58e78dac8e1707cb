"""Arrays in, arrays out. Training and inference share every function here."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Floats = NDArray[np.floating]  # Single precision where speed counts and the gain has been taken out.
