package com.example.shop

import android.content.Context
import android.graphics.Bitmap
import com.example.`in`.Detector
import com.example.`in`.toFrame

// An app with its own names, which sees only what is public.

class Box(val left: Double)

class Category(val title: String?)

fun find(context: Context, photo: Bitmap): List<Pair<Category, Box>> =
    Detector(context.assets, preferGpu = true).use { detector ->
        detector.minScore = 0.6
        detector.run(photo.toFrame()).map { Category(it.label) to Box(it.box.x) }
    }
