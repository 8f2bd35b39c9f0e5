"""Export a BERT from Hugging Face as sentiment/model.tflite, with its vocabulary and its labels.

pip install litert-torch transformers
python export_text.py
"""

import litert_torch
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

NAME, TOKENS = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", 128

model = AutoModelForSequenceClassification.from_pretrained(NAME).eval()
model.config.save_pretrained("sentiment")
AutoTokenizer.from_pretrained(NAME).save_pretrained("sentiment")

# Keywords give the inputs their names, by which litemirror tells the ids from the mask.
ones = torch.ones(1, TOKENS, dtype=torch.int32)
sample = {"input_ids": ones, "attention_mask": ones.clone()}
litert_torch.convert(model, sample_kwargs=sample).export("sentiment/model.tflite")
