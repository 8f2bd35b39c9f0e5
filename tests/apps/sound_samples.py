"""The classes of sounds and texts that the compiled tests generate, and hard texts."""

import copy
import random

import flatbuffers
import numpy as np

import text_models
from apps.samples import Sample
from inputs.makers.record import RATE, chirp
from models import identity

KEYWORD_FEATURES = {"style": "tf_signal", "gain": "max", "win_length": 480, "hop_length": 320}
KEYWORD_FEATURES |= {"n_mels": 40, "fmin": 20, "fmax": 4000, "n_mfcc": 10}
KEYWORD_TASK = {
    "inputs": [{"sample_rate": RATE, "samples": RATE, "features": KEYWORD_FEATURES}],
    "decoder": {"labels": "down go left no off on right stop up yes silence unknown".split()},
}

_LENGTHS = {"win_length": 401, "hop_length": 150}
_FEATURES = {
    "LibrosaMfcc": {"style": "librosa", "kind": "mfcc", "lifter": 22, "standardize": "all"},
    "LibrosaMels": {"style": "librosa", "n_fft": 511, **_LENGTHS, "log": "db", "ref": "max"},
    "LibrosaStft": {"style": "librosa", "kind": "spectrogram", "n_fft": 6, "padding": "end"}
    | {"hop_length": 99, "power": 1, "log": "amplitude_db", "frames": 30},
    "TorchMfcc": {"style": "torchaudio", "kind": "mfcc", "pool": "mean"},
    "TorchMels": {"style": "torchaudio", "n_mels": 3, "mean": [1, 2, 3], "std": 9, "pool": "max"},
    "WhisperMels": {"style": "whisper"},
    "SignalMfcc": {"style": "tf_signal", "kind": "mfcc", **_LENGTHS, "window": "hamming"},
    "AudioMfcc": {"style": "tf_audio", "kind": "mfcc", **_LENGTHS, "gain": "max", "fmin": 130},
    "KaldiMfcc": {"style": "kaldi", "kind": "mfcc", "energy": True, "padding": "mirror"},
    "KaldiMels": {"style": "kaldi", "gain": 32768, "padding": "mirror", "hop_length": 900}
    | {"standardize": "bands", "time_first": False},
    "SpeechMfcc": {"style": "python_speech_features", "kind": "mfcc", "win_length": 551},
    "SpeechMels": {"style": "python_speech_features", "n_mels": 80, "n_fft": 1103},
}
_SOUNDS = [chirp(3000), np.zeros(700, np.float32), chirp(100), chirp(1)]

_PIECES = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "cafe",
    "caf",
    "##\u00e9",
    "##s",
    "!",
    "猫",
]
TEXTS = [
    "",
    "Caf\u00e9s, cafe\u0301s! It's [MASK][SEP] [mask] 猫と犬 한국어 🐈 👩\u200d👧 ❤\ufe0f",
    "İstanbul'da ΟΔΟΣ Straße ǅ ﬁn \uff21 ≠ x\u00adx\0\ufffd\u200bx\x0by\x85z\u00a0\u2028\u3000end",
    "$5+3^2=`~|<>_ “quoted” — … ¿qué? ไทย हिन्दी العَرَبِيَّة \U00020000\U0002b820\uf900",
    "s" * 100 + " " + "s" * 101 + " " + "é" * 51,
    "word " * 100,
]


def random_texts(count):
    """From the scripts and the symbols that Unicode had long before any phone's tables."""
    blocks = [(0, 0x7F), (0x61, 0x7B), (0x80, 0x530), (0x5D0, 0x61C), (0x900, 0x970)]
    blocks += [(0xE00, 0xE5C), (0x1100, 0x1200), (0x1E00, 0x2C00), (0x3000, 0x3100)]
    blocks += [(0x4E00, 0x5000), (0xAC00, 0xD7A4), (0xF900, 0xFB07), (0xFF00, 0x10000)]
    blocks += [(0x1F300, 0x1FA00), (0x20, 0x21), (0x20, 0x21)]
    chance = random.Random(0)
    for _ in range(count):
        used = chance.sample(blocks, 3)
        characters = (chr(chance.randrange(*chance.choice(used))) for _ in range(20))
        yield "".join(characters).replace("\x1e", " ")


def with_unsigned_ends(content):
    """An int8 model as a converter exports it with a uint8 input and output, for Swift."""
    from ai_edge_litert import schema_py_generated as schema

    model = schema.ModelT.InitFromPackedBuf(content, 0)
    (graph,), code = model.subgraphs, schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.QUANTIZE
    model.operatorCodes.append(code)

    def unsigned(index):
        tensor = copy.deepcopy(graph.tensors[index])
        tensor.type, tensor.buffer, tensor.name = schema.TensorType.UINT8, 0, tensor.name + b"_u8"
        tensor.quantization.zeroPoint = tensor.quantization.zeroPoint + 128
        graph.tensors.append(tensor)
        return len(graph.tensors) - 1

    def quantize(source, target):
        operator = schema.OperatorT()
        operator.opcodeIndex = len(model.operatorCodes) - 1
        operator.inputs, operator.outputs = [source], [target]
        return operator

    (first,), (last,) = graph.inputs, graph.outputs
    graph.inputs, graph.outputs = [unsigned(first)], [unsigned(last)]
    graph.operators = [
        quantize(graph.inputs[0], first),
        *graph.operators,
        quantize(last, graph.outputs[0]),
    ]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def _raw(model, inputs, **settings):
    return Sample(model, inputs, {"inputs": [settings], "decoder": {"kind": "raw"}})


def built_samples():
    """Between them they have every style, step and quirk, and every kind of BERT."""
    any_shape = identity("float32", (1, -1, -1))
    samples = {
        name: _raw(any_shape, _SOUNDS, sample_rate=RATE, features=features)
        for name, features in _FEATURES.items()
    }
    samples["WhisperMels"].task["inputs"][0]["samples"] = 3000
    names = "attention_mask", "input_ids", "token_type_ids"
    return samples | {
        "Overlapping": _raw(
            identity("uint8", (1, 90), 0.25, 128),
            _SOUNDS,
            sample_rate=RATE,
            samples=3200,
            hop=0.13,
            features=KEYWORD_FEATURES,
        ),
        "Gapped": _raw(
            identity("int16", (1, 2, 300)), [], sample_rate=RATE, hop=0.3, waveform=True
        ),
        "Unbounded": _raw(identity("float32", (-1,)), [], sample_rate=RATE, waveform=True),
        "Packed": _raw(text_models.bert("\n".join(_PIECES).encode(), (1, 16)), TEXTS),
        "Unpadded": _raw(
            text_models.bare(*names, dtype="int64", shape=(-1, -1)),
            TEXTS,
            vocabulary=_PIECES,
            max_tokens=20,
        ),
        "Cased": _raw(text_models.bare("x"), TEXTS, vocabulary=_PIECES[::-1], lowercase=False),
    }
