"""An sRGB image as an HDR or wide-gamut signal, by the formulas of BT.2100, BT.2087 and BT.2408."""

import numpy as np

PQ, HLG, SRGB = 16, 18, 13
BT2020, DISPLAY_P3 = 9, 12
LUMINANCE = [0.2627, 0.6780, 0.0593]
FROM_BT709 = {
    BT2020: [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]],
    DISPLAY_P3: [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]],
}
SPACES = [(BT2020, PQ), (BT2020, HLG), (DISPLAY_P3, PQ), (DISPLAY_P3, SRGB)]


def signal(image, primaries, transfer):
    """From 0 to 1."""
    levels = np.asarray(image) / 255
    light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    light = light @ np.transpose(FROM_BT709[primaries])
    if transfer == SRGB:
        return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    if transfer == PQ:
        power = (light * 203 / 10000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    shown = light * 203 / 1000
    scene = shown * np.maximum(shown @ LUMINANCE, 1e-12)[..., None] ** (-0.2 / 1.2)
    logarithm = np.log(np.maximum(12 * scene - 0.28466892, 1e-9))
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), 0.17883277 * logarithm + 0.55991073)
