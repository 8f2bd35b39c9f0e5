package litemirror

/**
 * Every constant between a sound's samples and its features, under the keys of a task file.
 * Lengths are in samples. The [style] stands for its maker's quirks, which no setting changes.
 */
internal class SoundFeatures(
    val style: Style,
    val kind: Kind,
    val gain: Double = 1.0,
    val dividesByMax: Boolean = false,
    val preemphasis: Double,
    val nFft: Int,
    val winLength: Int,
    val hopLength: Int,
    val padding: Padding,
    val window: Window,
    val power: Double,
    val nMels: Int = 0,
    val fmin: Double = 0.0,
    val fmax: Double = 0.0,
    val melScale: MelScale = MelScale.HTK,
    val melNorm: Boolean = false,
    val log: Log? = null,
    val logOffset: Double,
    val floor: Double,
    val ref: Ref? = null,
    val topDb: Double? = null,
    val nMfcc: Int = 0,
    val lifter: Double = 0.0,
    val energy: Boolean = false,
    val standardize: Standardize? = null,
    val mean: List<Double>,
    val std: List<Double>,
    val frames: Int? = null,
    val pool: Pool? = null,
    val timeFirst: Boolean,
    val isSymmetric: Boolean,
) {
    enum class Style {
        LIBROSA,
        TORCHAUDIO,
        WHISPER,
        TF_SIGNAL,
        TF_AUDIO,
        KALDI,
        PYTHON_SPEECH_FEATURES,
    }

    enum class Kind { SPECTROGRAM, MEL, MFCC }

    enum class Padding { NONE, ZEROS, REFLECT, END, LAST, MIRROR }

    enum class Window { HANN, HAMMING, POVEY, RECTANGULAR }

    enum class MelScale { HTK, SLANEY }

    enum class Log { LN, DB, AMPLITUDE_DB }

    enum class Ref { MAX }

    enum class Standardize { ALL, BANDS }

    enum class Pool { MEAN, MAX }

    /** The samples that a frame takes. The window is in their middle. */
    val span = when (style) {
        Style.LIBROSA, Style.TORCHAUDIO, Style.WHISPER -> nFft
        else -> winLength
    }

    /** How many samples before the sound the first frame begins. */
    val lead = when (padding) {
        Padding.ZEROS, Padding.REFLECT -> span / 2
        Padding.MIRROR -> span / 2 - hopLength / 2
        else -> 0
    }

    /** A sound that is too short for any frame is given one. */
    fun frameCount(samples: Int): Int {
        val count = when (padding) {
            Padding.NONE -> 1 + (samples - span) / hopLength
            Padding.ZEROS, Padding.REFLECT -> 1 + (samples - span % 2) / hopLength
            Padding.END -> (samples + hopLength - 1) / hopLength
            Padding.LAST -> 1 + (samples - span + hopLength - 1) / hopLength
            Padding.MIRROR -> (samples + hopLength / 2) / hopLength
        }
        return maxOf(if (style == Style.WHISPER) count - 1 else count, 1)
    }
}
