"""The steps that turn a source into a tensor, as values that the app must repeat."""

from litemirror.inputs.recipes.base import Recipe
from litemirror.inputs.recipes.image import ImageRecipe, plan_image
from litemirror.inputs.recipes.image_options import ImageOptions
from litemirror.inputs.recipes.layouts import as_picture, image_layout, layout_of
from litemirror.inputs.recipes.sound import SoundOptions, SoundRecipe, plan_sound
from litemirror.inputs.recipes.text import TextRecipe, plan_text
from litemirror.inputs.recipes.text_options import TextOptions, share_text_keywords, takes_text

__all__ = [
    "ImageOptions",
    "ImageRecipe",
    "Recipe",
    "SoundOptions",
    "SoundRecipe",
    "TextOptions",
    "TextRecipe",
    "as_picture",
    "image_layout",
    "layout_of",
    "plan_image",
    "plan_sound",
    "plan_text",
    "share_text_keywords",
    "takes_text",
]
