package litemirror

/**
 * Takes results from an upright frame's pixels to a view that shows the frame in its centre. Set
 * [mirrored] if the view mirrors it, as the front camera's preview does.
 */
class PreviewMapping(
    frameWidth: Int,
    frameHeight: Int,
    private val viewWidth: Double,
    viewHeight: Double,
    scaling: Scaling = Scaling.FILL,
    private val mirrored: Boolean = false,
) {
    enum class Scaling {
        /** The whole frame is seen, as with `FIT_CENTER`. */
        FIT,

        /** The whole view is covered, as with `FILL_CENTER`. */
        FILL,
    }

    private val scale = when (scaling) {
        Scaling.FIT -> minOf(viewWidth / frameWidth, viewHeight / frameHeight)
        Scaling.FILL -> maxOf(viewWidth / frameWidth, viewHeight / frameHeight)
    }
    private val left = (viewWidth - scale * frameWidth) / 2
    private val top = (viewHeight - scale * frameHeight) / 2

    fun toView(point: Keypoint): Keypoint =
        point.copy(x = x(point.x), y = top + scale * point.y, z = point.z?.times(scale))

    /** It may reach beyond a view that is filled. */
    fun toView(box: Box): Box = Box(
        x = x(if (mirrored) box.x + box.width else box.x),
        y = top + scale * box.y,
        width = scale * box.width,
        height = scale * box.height,
    )

    private fun x(inFrame: Double): Double =
        if (mirrored) viewWidth - left - scale * inFrame else left + scale * inFrame
}
