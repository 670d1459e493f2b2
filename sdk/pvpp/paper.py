"""Constants of PressureVision++ (Grady et al., WACV 2024) that the released weights depend on."""

import numpy as np

CROP_SIZE = 448
"""The side of the network's input and of a pressure map, in pixels."""

CROP_MARGIN = 1.5
"""A crop's side over the longer side of the box around the landmarks."""

BIN_LOWER_EDGE_KPA = np.array([0, 0.5, 1, 2, 4, 8, 16, 32, 64], dtype=np.float32)

BIN_PRESSURE_KPA = np.array([0, 0.75, 1.5, 3, 6, 12, 24, 48, 80], dtype=np.float32)
"""The pressure that each of the network's nine classes stands for."""

CONTACT_KPA = 1.0
"""A pixel is in contact above this pressure."""

FIRST_CONTACT_BIN = int(np.argmax(BIN_PRESSURE_KPA > CONTACT_KPA))

RGB_MEAN = (0.485, 0.456, 0.406)
RGB_STD = (0.229, 0.224, 0.225)
