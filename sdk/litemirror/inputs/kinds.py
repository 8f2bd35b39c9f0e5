"""The steps that turn a source into a tensor, as values that the app must repeat."""

from litemirror._common.settings import settings_of
from litemirror.inputs.audio.recipe import SoundRecipe
from litemirror.inputs.image.recipe import ImageRecipe
from litemirror.inputs.recipe import PreparedInput, Recipe
from litemirror.inputs.text.recipe import TextRecipe

__all__ = [
    "INPUT_SETTINGS",
    "RECIPES",
    "ImageRecipe",
    "PreparedInput",
    "Recipe",
    "SoundRecipe",
    "TextRecipe",
]

RECIPES: tuple[type[Recipe], ...] = (ImageRecipe, SoundRecipe, TextRecipe)

INPUT_SETTINGS = {name: own for kind in RECIPES for name, own in settings_of(kind).items()}
"""The keywords of ``load_input``."""
