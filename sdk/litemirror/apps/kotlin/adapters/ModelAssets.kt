package litemirror

import android.content.res.AssetManager
import java.nio.ByteBuffer
import java.nio.channels.FileChannel

/** Maps a model into memory. It must not be compressed, which Gradle sees to for a .tflite. */
fun AssetManager.mapModel(name: String): ByteBuffer = openFd(name).use { asset ->
    asset.createInputStream().use { stream ->
        stream.channel.map(FileChannel.MapMode.READ_ONLY, asset.startOffset, asset.declaredLength)
    }
}
