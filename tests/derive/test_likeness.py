import random
import sys
import unicodedata

import pyarrow as pa

from pipeline.audit.spelling import plain_sentence
from pipeline.derive.likeness import sentence_sums


def test_a_sentence_has_the_sum_of_its_plain_form():
    letters = [chr(code) for code in range(sys.maxunicode) if unicodedata.category(chr(code)) not in ("Cs", "Cn", "Co")]
    changing = [letter for letter in letters[:9_000] if plain_sentence(letter) != letter]
    chance = random.Random(0)
    pools = [letters, changing, "iIİı\u0307\u0345\u0301´ßẞΣςᾳ \0"]
    texts = ["".join(chance.choices(pool, k=6)) for pool in pools for _ in range(2_000)]
    by_plain_form = {}
    for text, total in zip(texts, sentence_sums(pa.array(texts)).tolist(), strict=True):
        assert by_plain_form.setdefault(plain_sentence(text), total) == total
    for respell in (str.upper, str.lower, lambda text: unicodedata.normalize("NFD", text)):
        alike = [text for text in texts if plain_sentence(respell(text)) == plain_sentence(text)]
        assert sentence_sums(pa.array(alike)).tolist() == sentence_sums(pa.array(map(respell, alike))).tolist()


def test_no_sentences_have_no_sums():
    assert not len(sentence_sums(pa.array([], pa.string())))
