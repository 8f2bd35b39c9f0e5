"""The steps that turn a source into a tensor, as values that the app must repeat."""

from litemirror.inputs.recipes.base import Recipe
from litemirror.inputs.recipes.image import ImageRecipe, plan_image
from litemirror.inputs.recipes.image_options import ImageOptions
from litemirror.inputs.recipes.layouts import as_picture, image_layout, layout_of
from litemirror.inputs.recipes.sound import SoundOptions, SoundRecipe, plan_sound

__all__ = [
    "ImageOptions",
    "ImageRecipe",
    "Recipe",
    "SoundOptions",
    "SoundRecipe",
    "as_picture",
    "image_layout",
    "layout_of",
    "plan_image",
    "plan_sound",
]
